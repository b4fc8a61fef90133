"""The enumerations of the `pto` dialect: `#pto.pipe<PIPE_V>`, `#pto<tf32_mode round_even>`."""

from functools import partial
from typing import ClassVar

from xdsl.ir import Data, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException


class EnumAttr(Data[str]):
    """One of a fixed set of words."""

    cases: ClassVar[tuple[str, ...]]

    def verify(self) -> None:
        if self.data not in self.cases:
            raise VerifyException(
                f"'{self.data}' is not a {self.name}; expected one of {', '.join(self.cases)}"
            )

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        if issubclass(cls, SpacedOpaqueSyntaxAttribute):
            return parser.parse_keyword_in(cls.cases)
        with parser.in_angle_brackets():
            return parser.parse_keyword_in(cls.cases)

    def print_parameter(self, printer: Printer) -> None:
        bare = isinstance(self, SpacedOpaqueSyntaxAttribute)
        printer.print_string(self.data if bare else f"<{self.data}>")


class FlagsAttr(EnumAttr):
    """Any of a fixed set of words, with commas between."""

    separator: ClassVar[str]

    def verify(self) -> None:
        if not set(self.data.split(self.separator)) <= set(self.cases):
            raise VerifyException(f"'{self.data}' is not made of {', '.join(self.cases)}")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        word = partial(parser.parse_keyword_in, cls.cases)
        return cls.separator.join(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, word))


@irdl_attr_definition
class _Overflow(FlagsAttr):
    name = "pto.overflow"
    cases = ("none", "nsw", "nuw")
    separator = ", "


@irdl_attr_definition
class _FastMath(FlagsAttr):
    name = "pto.fastmath"
    cases = ("none", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "fast")
    separator = ","


# The pipe that each kind of tile op runs on. Buffer tokens may be named by either.
PIPE_OF_OP_TYPE = {
    "TLOAD": "PIPE_MTE2",
    "TSTORE_ACC": "PIPE_FIX",
    "TSTORE_VEC": "PIPE_MTE3",
    "TMOV_M2L": "PIPE_MTE1",
    "TMOV_M2S": "PIPE_FIX",
    "TMOV_M2B": "PIPE_MTE1",
    "TMOV_M2V": "PIPE_V",
    "TMOV_V2M": "PIPE_FIX",
    "TMATMUL": "PIPE_M",
    "TVEC": "PIPE_V",
    "TVECWAIT_EVENT": "PIPE_V",
}

_BRACKETED = {
    "address_space": "zero gm mat left right acc vec bias scaling",
    "dcci_cache_line": "SINGLE_CACHE_LINE ENTIRE_DATA_CACHE",
    "dcci_dst": "CACHELINE_ALL CACHELINE_UB CACHELINE_OUT CACHELINE_ATOMIC",
    "dsb_mem": "ALL DDR UB SEQ",
    "event": " ".join(f"EVENT_ID{number}" for number in range(8)),
    "fence_scope": "local_memory gm all",
    "kernel_kind": "cube vector",
    "l1cache": "uncache cache",
    "ld_l2cache": "nmfv nmlv nmprs nmpref nakeep naclean nadrop idsfv idslv idsprs idspref "
    "exfv exlv exprs expref",
    "membar": "VV_ALL VST_VLD VLD_VST VST_VST VS_ALL VST_LD VLD_ST VST_ST "
    "SV_ALL ST_VLD LD_VST ST_VST SS_ALL ST_LD LD_ST ST_ST",
    "pipe": "PIPE_S PIPE_V PIPE_M PIPE_MTE1 PIPE_MTE2 PIPE_MTE3 PIPE_ALL PIPE_MTE4 PIPE_MTE5 "
    "PIPE_V2 PIPE_FIX VIRTUAL_PIPE_MTE2_L1A VIRTUAL_PIPE_MTE2_L1B PIPE_NUM PIPE_UNASSIGNED",
    "pipe_event_type": " ".join(PIPE_OF_OP_TYPE),
    "rounding": "r a f c z o h",
    "saturation": "nosat sat",
    "scalar_cmp_predicate": "eq ne lt le gt ge false oeq ogt oge olt ole one ord "
    "ueq ugt uge ult ule une uno true",
    "signedness": "signed unsigned",
    "st_l2cache": "nmfv nmlv nmprs nmred naci napw napi nared wbhfv wbhlv wbhprs wbhred "
    "wtsfv wtslv wtsprs wtsred",
    "sync_all_mode": "hard soft",
    "sync_core_type": "aiv_only aic_only mix",
    "sync_op_type": " ".join(PIPE_OF_OP_TYPE),
}

_SCALED_QUANTIZATIONS = (
    "qf322hif8_pre qf322hif8_pre_hybrid deqs32_int req8 deqf16 qf322fp8_pre qf322f32_pre "
    "qf162b8_pre qf162s4_pre req4 qf322b8_pre qf322s4_pre deqs16 qf162s16_pre qf322f16_pre "
    "qf322bf16_pre qs322bf16_pre"
)

_SPACED = {
    "acc_store_atomic_op": "add max min",
    "acc_store_atomic_type": "f32 f16 s16 s32 s8 bf16",
    "acc_store_mode": "nz2nd nz2dn nz2nz",
    "acc_store_sat_mode": "sat nosat sat_preserve_nan",
    "acc_store_ub_dst_mode": "single split_m split_n",
    "cube_load_frac_mode": "nd2nz dn2nz",
    "mad_sat_mode": "sat nosat",
    "mad_unit_flag_mode": "check_only check_and_set",
    "quant_pre_mode": "no_convert f32_f16 f32_bf16 "
    + " ".join(f"{mode}_vec {mode}_scalar" for mode in _SCALED_QUANTIZATIONS.split()),
    "relu_pre_mode": "no_relu normal_relu scalar_relu vector_relu pwl",
    "tf32_mode": "round_even round_away",
    "unit_flag_ctrl": "off check_only check_and_clear",
}


def _define(mnemonic: str, cases: str, *mixins: type) -> type[EnumAttr]:
    fields = {"name": f"pto.{mnemonic}", "cases": tuple(cases.split())}
    return irdl_attr_definition(type(f"{mnemonic}_attr", (EnumAttr, *mixins), fields))


ENUMS = {mnemonic: _define(mnemonic, cases) for mnemonic, cases in _BRACKETED.items()} | {
    mnemonic: _define(mnemonic, cases, SpacedOpaqueSyntaxAttribute)
    for mnemonic, cases in _SPACED.items()
}
ENUMS |= {"overflow": _Overflow, "fastmath": _FastMath}
