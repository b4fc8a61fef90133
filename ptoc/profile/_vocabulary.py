"""The words that `ask` knows, in English and Chinese.

Each entry has two regular expressions: English, matched as whole words in any letter case, and
Chinese, which has no spaces and is matched anywhere. Earlier entries take their words first.
"""

CONCEPTS = {
    "unsupported": (
        r"delete|drop|remove|insert|update|write|rename|export|plot|draw|install|price|buy|"
        r"median|percentile|p9\d|variance|power|temperature|accuracy|loss|weather|define",
        "删除|修改|写|导出|安装|价格|中位数|功耗|温度|精度|天气",
    ),
    "overlap": (
        r"(?:not |non-? ?|un)?overlap\w*|exposed|(?:not )?hidden",
        "(?:没有?|未|不能)?被?(?:计算)?(?:掩盖|重叠)",
    ),
    "bound": (
        r"(?:memory|compute|host|bandwidth|communication|comm)[- ](?:bound|limited)|roofline|"
        r"fall(?:s|ing|en)?[- ]?backs?|fell back|under-?utili[sz]\w+|utili[sz]ation|efficiency",
        "访存瓶颈|(?:访存|内存|计算)(?:受限|密集)|回退|利用率",
    ),
    "aicpu": (r"ai[ _-]?cpu", "$^"),
    "vector": (r"(?:ai[ _])?vector(?:[ _]cores?)?|aiv", "向量核?"),
    "cube": (r"cube(?: cores?)?", "$^"),
    "communication_api": (r"hccl|hcom|collectives?", "集合通信"),
    "communication": (r"communicat\w+|comms?", "通信|通讯"),
    "rank": (
        r"stragglers?|(?<=which )rank|(?<=slowest )rank|(?<=slow )rank|ranks",
        "慢卡|哪张卡|哪个卡|快慢卡",
    ),
    "layer": (r"pytorch|torch|pta|cann|acl|framework|host(?:-side)?", "框架|主机"),
    "dispatch": (r"dispatch\w*|launch(?:ing|es)?|schedul\w+|enqueue\w*", "下发|调度|派发|分发"),
    "idle": (r"idle|idling|gaps?|bubbles?", "空闲|间隙|空泡|空隙"),
    "schema": (r"schemas?|columns?|fields?", "表结构|字段|哪些列"),
    "structure": (r"structured?|layout|definitions?|describe|organi[sz]ed", "结构"),
    "table": (r"tables?", "数据表|(?<!列)表(?!现)"),
    "database": (r"databases?|db|sqlite|profil\w+|msprof|capture|trace", "数据库"),
    "memory": (r"memory|hbm|ram|allocat\w+|oom", "显存|内存"),
    "peak": (r"peaks?|usage|footprint|high-water", "峰值|占用"),
    "step": (r"steps?|iterations?", "迭代|步骤|步"),
    "training": (r"training|inference|model|workload|job|network", "训练|推理|模型"),
    "device": (r"devices?|npus?|ascend|ai[ _]?cores?|chip", "设备|昇腾"),
    "operator": (r"operators?|ops?|kernels?|operations?", "算子|核函数|内核"),
    "computation": (r"comput\w+", "计算"),
    "hotspot": (r"hot ?spots?|hottest|hot", "热点"),
    "bottleneck": (r"bottlenecks?", "瓶颈"),
    "diagnosis": (
        r"diagnos\w+|optimi[sz]\w+|speed(?:ing)? ?up|improve\w*|recommend\w*|suggest\w*|fix|"
        r"why|faster|wrong",
        "诊断|优化|为什么|为何|建议|加速|提升",
    ),
    "by_type": (r"types?|kinds?|categor(?:y|ies)", "类型|种类|类别|哪类"),
    "by_shape": (r"shapes?", "形状"),
    "mean": (r"average|mean(?= (?:time|dur|exec|lat|run))|avg|per call", "平均"),
    "max": (r"single|individual", "单次"),
    "calls": (
        r"frequen\w+|often|(?:call|invocation|launch) counts?|"
        r"number of (?:calls|invocations|times)|"
        r"how many times|most[- ](?:called|launched|invoked|calls|times)|"
        r"(?:called|invoked|launched)(?: the)? most|counts?",
        "调用次数|执行次数|次数|频繁|调用最多",
    ),
    "least": (r"least|fastest|quickest|shortest|cheapest|fewest|bottom", "最快|最短|最少"),
    "time": (
        r"time[- ]consuming|times?|timings?|durations?|latenc\w+|run-?times?|slow(?:est|er|ly)?|"
        r"long(?:est|er)?(?:-running)?|expensive|cost\w*|heav(?:y|iest)|dominat\w+|dominant|"
        r"overheads?|performance|elapsed|hogs?|hogging|delays?|busiest",
        "耗时|耗费|时间|时长|用时|时延|延迟|最慢|慢|最长|最久|开销|性能|费时",
    ),
    "ranking": (
        r"top(?:-?[kn])?|rank(?:ing|ed)?|most|biggest|largest|highest|worst|sort(?:ed)?|order(?:ed)?",
        "排名|排序|排行|最多|最大|最高|最",
    ),
    "exclude": (
        r"exclud\w+|except|without|ignor\w+|other than|apart from|besides",
        "除了|排除|不包括|不含",
    ),
    "negation": (r"not|never|\w+n't", "没有|不是|不要"),
}

COLLECTIVES = {
    "allreduce": r"all[-_ ]?reduces?",
    "allgather": r"all[-_ ]?gathers?",
    "reducescatter": r"reduce[-_ ]?scatters?",
    "alltoall": r"all[-_ ]?(?:to|2)[-_ ]?all",
    "broadcast": r"broadcasts?",
}

ENGLISH_FILLER = """
a about account accounts across actually against ai all along also am among amount an analyse
analysis analyze and any anything are as at available be because been behind being between big
break breakdown broken burn burning burns by call called calls can cause caused causes causing
check compare compared comparison congestion consume consumed consumers consumes consuming
consumption contain contained contains contribute contributes contributors could cumulative current
data descending detail details did difference differences differ display distributed distribution
do does doing done down during each eat eating eats every execute executed executing execution
exist exists explain few file find first for fraction from get gets give given go goes going group
grouped groups had has have help here high hold holding holds how i i'd i'm identify if in info
information inside inspect into investigate is issue issues it it's its just keep keeping know
large layer layers let let's level like list lists long look looking looks lost main major make
makes making many max maximum me mean meaning means measure more much my name named names need
needs now of offenders on one ones only or our out over overall overview per percent percentage
please portion print problem problems process pull query ran ratio really record recorded records
related report responsible result results return review run running runs see share should show
shows side sit sits sitting so some spend spending spends spent split statistics stats store stored
stores storing summarise summarize summary sync take taken takes taking task tasks tell terms than
thanks that the their them there these they this those through to too took total under understand
up us use used uses using versus very view vs vs. wait waiting waits wall want was wasted we were
what what's when where where's whether which while who whole will with within would you
"""

CHINESE_FILLER = """
请问 请 帮我 帮忙 给我 告诉我 我想 知道 一下 看看 看 查询 查看 检查 查 显示 展示 列出 列表 列
找出 找 给出 统计 汇总 分析 对比 比较 差异 差别 差距 区别 差 哪些 哪个 哪几个 哪里 哪儿 哪
什么样 什么 多少 多久 多长 多大 怎么样 怎么 如何 情况 是否 是不是 有没有 是 的 了 吗 呢 吧 和
与 及 跟 在 里面 里 中 上 下 个 各 每 按照 按 根据 有 都 这个 这 那 总共 总 执行 运行 数据
信息 相关 之间 侧 层 花费 花 消耗 占比 占 使用 用 我 们 应该 该 可以 能 进行 分组 分布 存储
存放 保存 存 包含 含义 意思 介绍 说明 解释 主要 一 次 大 多 高 长 从 到 低 为 把 被 操作 调用
存在 问题 先 以外 之外 外 名称 名 得 很 等待 做 来 所有 整体 当前 文件
"""

_UP_TO_TWELVE = "one two three four five six seven eight nine ten eleven twelve"
NUMBER_WORDS = {word: number for number, word in enumerate(_UP_TO_TWELVE.split(), start=1)}
NUMBER_WORDS |= {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
CHINESE_DIGITS = {digit: n for n, digit in enumerate("一二三四五六七八九", start=1)} | {"两": 2}
