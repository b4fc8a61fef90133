"""The words that `ask` knows, in English and Chinese.

Each entry has two regular expressions: English, matched as whole words in any letter case, and
Chinese, which has no spaces and is matched anywhere. Earlier entries take their words first.
"""

CONCEPTS: dict[str, tuple[str, str | None]] = {
    "unsupported": (
        r"delete|drop|remove|insert|update|write|rename|export|plot|draw|install|price|buy|"
        r"variance|power|temperature|accuracy|loss|weather|define",
        "删除|修改|写|导出|安装|价格|功耗|温度|精度|天气",
    ),
    "overlap": (
        r"(?:not |non-? ?|un)?overlap\w*|exposed|(?:not )?hidden",
        "(?:没有?|未|不能)?被?(?:计算)?(?:掩盖|重叠)",
    ),
    "bound": (
        r"(?:memory|compute|host|bandwidth|communication|comm)[- ](?:bound|limited)|roofline|"
        r"fall(?:s|ing|en)?[- ]?backs?|fell back|under-?utili[sz]\w+|utili[sz]ation|"
        r"(?:in)?efficien(?:cy|t)",
        "访存瓶颈|(?:访存|内存|计算)(?:受限|密集)|回退|利用率|效率",
    ),
    "fusion": (r"fus(?:e|ed|ing|ion|ible|able)|merged?", "融合|合并"),
    "throughput": (
        r"(?:memory |hbm )?bandwidth|throughput|[tg]?flops|gb/s|(?:arithmetic )?intensity",
        "带宽|吞吐量?|算力",
    ),
    "aicpu": (r"ai[ _-]?cpu", None),
    "vector": (r"(?:ai[ _])?vector(?:[ _]cores?)?|aiv", "向量核?"),
    "cube": (r"cube(?: cores?)?", None),
    "communication_api": (r"hccl|hcom|collectives?", "集合通信"),
    "communication": (r"communicat\w+|comms?", "通信|通讯"),
    "rank": (
        r"stragglers?|(?<=which )rank|(?<=slowest )rank|(?<=slow )rank|ranks",
        "慢卡|哪张卡|哪个卡|快慢卡",
    ),
    "layer": (r"pytorch|torch|pta|cann|acl|framework|host(?:-side)?", "框架|主机"),
    "dispatch": (
        r"dispatch\w*|launch(?:ing|es)?|schedul(?:ing|er)|enqueue\w*",
        "下发|调度|派发|分发",
    ),
    "idle": (
        r"idle|idling|gaps?|bubbles?|waits?(?= (?:times?|(?:the )?(?:longest|most)))",
        "空闲|间隙|空泡|空隙",
    ),
    "schema": (r"schemas?|columns?|fields?", "表结构|字段|哪些列"),
    "structure": (r"structured?|layout|definitions?|describe|organi[sz]ed|stored", "结构|存储"),
    "which_table": (r"(?:which|what) tables?", "哪[张个些]表"),
    "table": (r"tables?", "数据表|(?<!列)表(?!现)"),
    "database": (r"databases?|db|sqlite|profil\w+|msprof|capture|trace", "数据库"),
    "memory": (r"memory|hbm|ram|allocat\w+|oom", "显存|内存"),
    "peak": (r"peaks?|usage|footprint|high-water", "峰值|占用"),
    "step": (r"steps?|iterations?", "迭代|步骤|步"),
    "training": (r"training|inference|model|workload|job|network", "训练|推理|模型"),
    "device": (r"devices?|npus?|ascend|ai[ _]?cores?|chip", "设备|昇腾"),
    "operator": (r"operators?|ops?|kernels?|operations?", "算子|核函数|内核"),
    "computation": (r"comput\w+", "计算"),
    "hotspot": (r"hot ?spots?", "热点"),
    "bottleneck": (r"bottlenecks?", "瓶颈"),
    "diagnosis": (
        r"diagnos\w+|optimi[sz]\w+|speed(?:ing)? ?up|"
        r"where (?:does|did|is) (?:all )?(?:the|my) time (?:go|going|spent)",
        "诊断|优化|加速|时间都?花在了?哪[里儿]?",
    ),
    "advice": (
        r"improve\w*|recommend\w*|suggest\w*|fix|why|faster|wrong|limit(?:s|ing)|bounds|"
        r"what (?:makes|slows)",
        "为什么|为何|建议|提升",
    ),
    "by_type": (r"types?|kinds?|categor(?:y|ies)", "类型|种类|类别|[哪各每]类"),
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
    "least": (
        r"least|fastest|quickest|shortest|cheapest|fewest|bottom|lowest",
        "最快|最短|最少|最低",
    ),
    "time": (
        r"time[- ]consuming|times?|timings?|durations?|latenc\w+|run-?times?|slow(?:est|er|ly)?|"
        r"long(?:est|er)?(?:-running)?|expensive|cost\w*|heav(?:y|iest)|dominat\w+|dominant|"
        r"overheads?|performance|elapsed|hogs?|hogging|delays?|busiest|hot(?:test)?|"
        r"cycles|sinks?|lag\w*|sluggish",
        "耗时|耗费|时间|时长|用时|时延|延迟|最慢|慢不慢|慢|最长|最久|开销|性能|费时",
    ),
    "ranking": (
        r"top(?:-?[kn])?|rank(?:ing|ed)?|most|biggest|largest|highest|worst|first|sort(?:ed)?|order(?:ed)?",
        "排名|排序|排行|最多|最大|最高|最|前",
    ),
    "exclude": (
        r"exclud\w+|except|without|ignor\w+|other than|apart from|besides",
        "除了|排除|不包括|不含",
    ),
    "negation": (r"not|never|\w+n't", "(?<!有)没有|(?<!是)不是|不要|不(?!多)"),
}

METRIC = (
    r"(?:ai[cv][ _])?(?:(?:mte[123]|mac|vec|scalar|fixpipe)[ _-]?(?:占比|比例)|"
    r"(?:mte[123]|mac|vec|scalar|fixpipe)[ _-](?:ratios?|time)|(?:cube|vector)[ _]ratios?|"
    r"icache[ _]miss[ _]rate|cube[ _]utilization|total_cycles)"
)

PERCENTILES = {
    r"\bmedian\b|中位数": (50,),
    r"\btail\b|长尾": (99,),
    r"\bpercentiles?\b|百?分位数?": (50, 90, 95, 99),
}

# Where a word such as Sort or Mean is an operator's name, if the profile has one so named.
PLACES_OF_A_NAME = (
    r"(?:(?<=\bis )|(?<=\bdoes )|(?<=\bof )|(?<=\bexcept )|(?<=\bdiagnose ))NAME"
    r"(?=\W*$| (?:so |take|slow|kernel|op))",
    r"(?<=\bthe )NAME(?= (?:op|operator|kernel)\b)",
    r"NAME(?=\s*(?:算子)?(?:的|为什么|耗时))",
)

OVERVIEW_SUBJECTS = (
    "operators?|kernels?|profil(?:ing|er|e)|database|overview|summary|算子|数据库|概览|总览"
)
OVERVIEW_FILLER = (
    "analy(?:sis|[sz]e)|summari[sz]e|performance|query|please|give|show|this|data|the|me|an?|of|"
    "分析|性能|查询|数据|一下|请"
)

COLLECTIVES = {
    "allreduce": r"all[-_ ]?reduces?",
    "allgather": r"all[-_ ]?gathers?",
    "reducescatter": r"reduce[-_ ]?scatters?",
    "alltoall": r"all[-_ ]?(?:to|2)[-_ ]?all",
    "broadcast": r"broadcasts?",
}

ENGLISH_FILLER = """
a about absolute account accounts across actually added adds against aggregate aggregated ai all
along also am among amount an analyse analysis analyze and any anything api apis are as assess
associated at available bad badly be because been behind being between big bit break breakdown
brief briefly broken bulk burn burning burns by calculate call called calls can card cards cause
caused causes causing check chief chunk clock combined compare compared comparing comparison
complete concerning congestion consume consumed consumer consumers consumes consuming consumption
contain contained contains contrast contribute contributes contributing contributor contributors
could cross culprit culprits cumulative curious current data descending detail details determine
did differ difference differences display distributed distribution do does doing done down drive
drives driving during each eat eating eats enough entire evaluate every examine execute executed
executing execution exist exists explain extract fast fetch few figure file find first for fraction
from full get gets give given go goes going good got gradient gradients group grouped groups had
happen happening happens has have heavily help here here's hey hi high highlight hold holding holds
how i i'd i'll i'm i've identify if in incur incurs info information inside inspect inter
interested into introduce introduces investigate involved is issue issues it it's its just keep
keeping key kindly know large layer layers let let's level levels like list lists locate long look
looking looks lose lost lot lots main mainly major make makes making many max maximum may me mean
meaning means measure might more mostly much must my name named names need needs now obtain
occupies occupy occupying of offender offenders ok okay on one ones only or ought our out over
overall overview part parts per percent percentage piece pinpoint please portion primarily primary
print problem problems process produce provide pull quantify query quick quickly ran ratio really
record recorded records regarding relate related relative report require requires respective
respectively responsible result results retrieve return reveal review run running runs see seeing
share should show shows side simple sit sits sitting so some spend spending spends spent split
statistics stats store stores storing stuff sum summarise summarize summary sync take taken takes
taking task tasks tell terms than thank thanks that the their them there there's these they thing
things this those through to too took total under understand up us use used uses using versus very
view vs vs. wait waiting waits wall want was wasted way ways we we're well were what what's whats
achieve achieves reach
when where where's whether which while whole will wise with within wonder wondering worth would you
"""

CHINESE_FILLER = """
请问 请 帮我 帮忙 给我 告诉我 我想 知道 一下 看看 看 查询 查看 检查 查 显示 展示 列出 列表 列
找出 找 给出 统计 汇总 分析 对比 比较 差异 差别 差距 区别 差 哪些 哪个 哪几个 哪里 哪儿 哪
什么样 什么 多少 多久 多长 多大 怎么样 怎么 如何 情况 是否 是不是 有没有 是 的 了 吗 呢 吧 和
与 及 跟 在 里面 里 中 上 下 个 各 每 按照 按 根据 有 都 这个 这 那 总共 总 执行 运行 数据
信息 相关 之间 侧 层 花费 花 消耗 占比 占 使用 用 我 们 应该 该 可以 能 进行 分组 分布 存储
存放 保存 存 包含 含义 意思 介绍 说明 解释 主要 一 次 大 多 高 长 从 到 低 为 把 被 操作 调用
存在 问题 先 以外 之外 外 名称 名 得 很 等待 做 来 所有 整体 当前 文件 跑 这么 那么 到底 究竟
具体 分别 一共 合计 累计 总体 想 要 需要 值得 重点 关注 了解 提供 获取 输出 定位 识别 评估
排查 各个 每个 所 该如何 相比 端 接口 卡间 严重 明显 还是 或 就 也 更 较 对 由 于 时 位 啥 呀
啊 谢谢 麻烦 这次 本次 其中 目前 一些 几个 几
"""

_UP_TO_TWELVE = "one two three four five six seven eight nine ten eleven twelve"
NUMBER_WORDS = {word: number for number, word in enumerate(_UP_TO_TWELVE.split(), start=1)}
NUMBER_WORDS |= {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
CHINESE_DIGITS = {digit: n for n, digit in enumerate("一二三四五六七八九", start=1)} | {"两": 2}
