"""Flags, barriers and buffer tokens: the order between pipes and between cores."""

from functools import partial

from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Operation

from ptoc.dialects.pto.constraints import one_of
from ptoc.dialects.pto.isa.checks import enclosing_attributes, property_in, require, word_of
from ptoc.dialects.pto.spec import Form, PlaceCheck, ops
from ptoc.dialects.pto.type_queries import space_of

# Nothing may move across one of these, and all but `mem_bar` end a vecscope.
_fence = partial(ops, reads="*", writes="*", scope="outside")

_SIGNALLING = ("PIPE_FIX", "PIPE_MTE1", "PIPE_MTE2", "PIPE_MTE3", "PIPE_V")


def _one_event(form: Form) -> None:
    require(("event_id" in form) != ("event_id_dyn" in form), "takes exactly one event id")
    require(form.properties.get("ffts_mode", 0) in range(3), "ffts_mode must be 0, 1 or 2")


def _event_fits(*, a5: int, older: int | None) -> PlaceCheck:
    """Checks the pipe, and the id against the chip's count of events. None checks neither."""

    def check(op: Operation) -> None:
        arch = enclosing_attributes(op).get("pto.target_arch")
        events = older if arch in (StringAttr("a2"), StringAttr("a3")) else a5
        if events is not None:
            number = op.properties.get("event_id")
            in_reach = not isinstance(number, IntegerAttr) or 0 <= number.value.data < events
            require(in_reach, f"the event id must be in 0..{events - 1}")
            require(word_of(op, "pipe") in _SIGNALLING, f"the pipe must be {one_of(_SIGNALLING)}")

    return check


def _invalidates_gm(form: Form) -> None:
    in_gm = "addr" not in form or space_of(form["addr"]) in ("gm", None)
    require(in_gm and form.properties["space"] in ("gm", "zero"), "works only on GM")


def _buffer_token(form: Form) -> None:
    pipe = form.properties["op_type"]
    require(pipe not in ("PIPE_ALL", "PIPE_UNASSIGNED"), f"needs one concrete pipe, not {pipe}")
    require(form.properties.get("buf_id", 0) in range(32), "buf_id must be in 0..31")
    require(int(form.properties["mode"]) >= 0, "mode must not be negative")


def _workspace_if_soft(form: Form) -> None:
    soft = form.properties["mode"] == "soft"
    require(soft == ("gm_workspace" in form), "takes a GM workspace in soft mode, and only then")


def _buffer_syntax(buf_id: str) -> str:
    return f'{{ "$op_type", {buf_id}{{, $mode}}|[#$op_type, {buf_id}{{, $mode}}]}}$attrs'


_OP_TYPE = "#op_type:pipe|pipe_event_type|sync_op_type"
_EVENT = "#pipe:pipe #event_id:i32? event_id_dyn:index?"
_EVENT_SYNTAX = " <$pipe>, {$event_id_dyn|$event_id}$attrs"

OPS = [
    *_fence(
        "set_flag wait_flag",
        "#src_pipe,#dst_pipe:pipe #event_id:event",
        syntax="[<$src_pipe>, <$dst_pipe>, <$event_id>]$attrs",
    ),
    *_fence(
        "set_flag_dyn wait_flag_dyn",
        "#src_pipe,#dst_pipe:pipe event_id:index",
        syntax="[<$src_pipe>, <$dst_pipe>, $event_id]$attrs",
    ),
    *_fence("barrier", "#pipe:pipe", syntax=" <$pipe>$attrs"),
    *_fence("mem_bar", "#kind:membar", syntax=' "$kind"$attrs', scope=None, pipe="PIPE_V"),
    *_fence(
        "get_buf rls_buf",
        f"{_OP_TYPE} #buf_id:i32 #mode:i32=0",
        _buffer_token,
        syntax=_buffer_syntax("$buf_id"),
    ),
    *_fence(
        "get_buf_dyn rls_buf_dyn",
        f"{_OP_TYPE} buf_id:index #mode:i32=0",
        _buffer_token,
        syntax=_buffer_syntax("$buf_id"),
    ),
    *_fence(
        "sync.set sync.wait",
        f"{_EVENT} #ffts_mode:i32?",
        _one_event,
        place=[_event_fits(a5=32, older=None)],
        syntax=_EVENT_SYNTAX,
    ),
    *_fence(
        "set_cross_block",
        f"{_EVENT} #ffts_mode:i32=0",
        _one_event,
        property_in("ffts_mode", 0),
        place=[_event_fits(a5=16, older=16)],
        syntax=_EVENT_SYNTAX,
        scope=None,
    ),
    *_fence(
        "wait_cross_block",
        _EVENT,
        _one_event,
        place=[_event_fits(a5=16, older=16)],
        syntax=_EVENT_SYNTAX,
        scope=None,
    ),
    *_fence(
        "set_intra_block wait_intra_block",
        _EVENT,
        _one_event,
        place=[_event_fits(a5=32, older=16)],
        syntax=_EVENT_SYNTAX,
        scope=None,
    ),
    *_fence(
        "syncall",
        "gm_workspace:ptr? used_cores:i32? #mode:sync_all_mode #core_type:sync_core_type",
        _workspace_if_soft,
        syntax="({$gm_workspace{, $used_cores} : @gm_workspace{, @used_cores}}) "
        "mode = #$mode, core_type = #$core_type$attrs",
    ),
    *_fence("dsb", "#mem:dsb_mem", syntax='  "$mem"$attrs'),
    *_fence(
        "dcci",
        "ptr:ptr(gm|ub) #cache:dcci_cache_line #dst:dcci_dst?",
        syntax=' $ptr  "$cache" {, "$dst"}$attrs : @ptr',
    ),
    *_fence(
        "cmo.cacheinvalid",
        "addr:buffer? #space:address_space=gm",
        _invalidates_gm,
        syntax="{ $addr single_cache_line : @addr| all #$space}$attrs",
    ),
    *_fence("fence.barrier_all", "#scope:fence_scope", syntax=" <$scope>$attrs"),
    # The manual has these, but PTOAS 0.60 does not read them.
    *_fence("pipe_barrier", "#pipe:pipe", syntax=' "$pipe"$attrs'),
    *_fence("set_cross_core wait_flag_dev wait_intra_core", "core_id,event_id:i64"),
]
