// Each part is written as PTOAS prints it, and comes back the same, by way of the generic form too.
// RUN: ptoc-opt --split-input-file %s > %t.custom
// RUN: grep -v -e '^// [A-Z]' -e '^$' %s | diff - %t.custom
// RUN: ptoc-opt --split-input-file --mlir-print-op-generic %s | ptoc-opt --split-input-file | diff - %t.custom

module attributes {pto.backend = "vpto", pto.target_arch = "a5"} {
  module @inner attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
    func.func private @declared(i32, f32)
    func.func @names(%arg0: i32) -> i32 attributes {no_inline, pto.entry, ptoc.skip} {
      %low_13 = arith.addi %arg0, %arg0 overflow<nsw> : i32
      %7 = call @names(%low_13) : (i32) -> i32
      %c-1_i32 = arith.constant -1 : i32
      return %7 : i32
    }
  }
}
// -----
module {
  func.func @control(%n: i16, %x: index, %flag: i1) {
    %9:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %x) -> (index, index)  : i16 {
      %1 = arith.index_castui %i : i16 to index
      scf.yield %1, %a : index, index
    }
    scf.for %i = %9#0 to %9#1 step %x {
      scf.if %flag {
        func.call @control(%n, %i, %flag) : (i16, index, i1) -> ()
      }
    } {pto.unroll = "full"}
    %0 = scf.while (%a = %x) : (index) -> index {
      scf.condition(%flag) %a : index
    } do {
    ^bb0(%a: index):
      scf.yield %a : index
    }
    %2 = scf.if %flag -> (index) {
      scf.yield %0 : index
    } else {
      scf.yield %x : index
    }
    return
  }
}
// -----
module {
  func.func @floats() {
    %0 = arith.constant 1.000000e+00 : f32
    %1 = arith.constant 9.99999974E-6 : f32
    %2 = arith.constant 3.40282347E+38 : f32
    %3 = arith.constant 0xFF800000 : f32
    %4 = arith.constant 0x7F800001 : f32
    %5 = arith.constant 0x7FFF : f16
    %6 = arith.constant -0.000000e+00 : bf16
    %7 = arith.constant dense<0x7F800000> : vector<2xf32>
    %8 = arith.constant dense<0x7F800001> : vector<2xf32>
    %9 = arith.constant dense<[[0x7C01, 0xFE02], [0.000000e+00, -0.000000e+00]]> : vector<2x2xf16>
    %10 = arith.constant dense<[0x7F, 0xFF]> : vector<2xf8E4M3FN>
    return
  }
}
// -----
module {
  func.func @vector(%p: !pto.ptr<f32, ub>, %x: index, %n: i32) {
    %q = pto.addptr %p, %x : <f32, ub> -> <f32, ub>
    pto.vecscope {
      %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
      %tail, %rest = pto.plt_b32 %n : i32 -> !pto.mask<b32>, i32
      %v, %next = pto.vlds %q[%x] {dist = "BRC_B32"} : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>, !pto.ptr<f32, ub>
      %less = pto.vcmp %v, %v, %all, "lt" : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.mask<b32>
      %h = pto.vcvt %v, %less {part = "P0", rnd = "A", sat = "SAT"} : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<256x!pto.hif8>
      pto.mem_bar "VLD_VST"
      pto.vstsx2 %v, %v, %next[%x], "INTLV_B32", %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.ptr<f32, ub>, index, !pto.mask<b32>
    }
    return
  }
}
// -----
module {
  func.func @streams(%p: !pto.ptr<f32, ub>, %x: index, %n: i32) {
    pto.strict_vecscope(%p, %x, %n) {
    ^bb0(%q: !pto.ptr<f32, ub>, %y: index, %m: i32):
      %0 = pto.vldas %q : !pto.ptr<f32, ub> -> !pto.align
      %v, %1, %next = pto.vldus %q, %0, %y : !pto.ptr<f32, ub>, !pto.align, index -> !pto.vreg<64xf32>, !pto.align, !pto.ptr<f32, ub>
      %2 = pto.init_align : !pto.align
      %3 = pto.vstus %2, %m, %v, %next : !pto.align, i32, !pto.vreg<64xf32>, !pto.ptr<f32, ub> -> !pto.align
      pto.vstas %3, %q, %m : !pto.align, !pto.ptr<f32, ub>, i32
    } : (!pto.ptr<f32, ub>, index, i32) -> ()
    return
  }
}
// -----
module {
  func.func @sync(%g: !pto.ptr<i8, gm>, %x: index) {
    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
    pto.wait_flag_dyn[<PIPE_MTE2>, <PIPE_V>, %x]
    pto.barrier <PIPE_ALL> {pto.auto_sync_tail_barrier}
    pto.get_buf "PIPE_V", 3, 0
    pto.rls_buf[#pto.pipe_event_type<TLOAD>, 3, 0]
    pto.sync.set <PIPE_FIX>, 0 {ffts_mode = 0 : i32}
    pto.wait_intra_block <PIPE_V>, %x
    pto.dcci %g  "ENTIRE_DATA_CACHE" , "CACHELINE_OUT" : !pto.ptr<i8, gm>
    pto.cmo.cacheinvalid all #pto.address_space<gm>
    return
  }
}
// -----
module {
  func.func @dma(%g: !pto.ptr<f16, gm>, %u: !pto.ptr<f16, ub>, %n: i64, %pad: f16) {
    pto.mte_gm_ub %g, %u, %n, %n nburst(%n, %n, %n) loop(%n, %n, %n) loop(%n, %n, %n) pad(%pad, %n, %n) : !pto.ptr<f16, gm>, !pto.ptr<f16, ub>, i64, i64, i64, i64, i64, loop i64, i64, i64, loop i64, i64, i64, pad f16, i64, i64
    pto.mte_ub_gm %u, %g, %n nburst(%n, %n, %n) l2_cache_ctl(%n) : !pto.ptr<f16, ub>, !pto.ptr<f16, gm>, i64, i64, i64, i64, i64
    return
  }
}
// -----
module {
  func.func @cube(%l1: !pto.ptr<f32, l1>, %a: !pto.ptr<f32, l0a>, %b: !pto.ptr<f32, l0b>, %c: !pto.ptr<f32, l0c>, %u: !pto.ptr<f16, ub>, %n: i64, %s: f16) {
    pto.mte_l1_l0a %l1, %a, %n, %n, %n, %n {transpose = true} : !pto.ptr<f32, l1>, !pto.ptr<f32, l0a>, i64, i64, i64, i64
    pto.mte_l1_l0b %l1, %b, %n, %n, %n, %n, %n, %n : !pto.ptr<f32, l1>, !pto.ptr<f32, l0b>, i64, i64, i64, i64, i64, i64
    pto.mad %a, %b, %c, %n, %n, %n unit_flag(check_only) disable_gemv nosat tf32_mode(round_even) : !pto.ptr<f32, l0a>, !pto.ptr<f32, l0b>, !pto.ptr<f32, l0c>, i64, i64, i64
    pto.mte_l0c_ub %c, %u, %n, %n, %n, %n, dst_mode(%n), pre_quant(%s, mode = f32_f16), pre_relu(mode = no_relu, clip = %s), nz2dn(%n), sat(preserve_nan) : !pto.ptr<f32, l0c>, !pto.ptr<f16, ub>, i64, i64, i64, i64, i64, f16, f16, i64
    return
  }
}
// -----
module {
  func.func @simt(%g: !pto.ptr<i32, gm>, %x: index, %v: vector<4xf32>) attributes {pto.simt_entry} {
    %0 = pto.ldg %g[%x] l1cache(uncache) l2cache(nmfv) : !pto.ptr<i32, gm> -> i32
    %1 = pto.atomic_add %g, %0 l2cache(nmfv) signed : !pto.ptr<i32, gm>, i32 -> i32
    %2 = pto.shuffle_up %1, %0 {width = 16 : i32} : i32, i32 -> i32
    %3 = llvm.extractelement %v[%2 : i32] : vector<4xf32>
    %4 = pto.convert %3 round(z) sat signed : f32 -> i32
    %5 = pto.declare_struct -> !pto.struct<f32, !pto.struct<i32>>
    pto.struct_set %5 [1, 0], %4 : !pto.struct<f32, !pto.struct<i32>>, i32
    return
  }
}
// -----
module {
  func.func @unknown(%x: i32) {
    %0:2 = "pto.from_the_future"(%x) <{mode = #pto<novel fast>}> ({
    ^bb0(%y: !pto.novel<3, x>):
      "other.end"(%y) : (!pto.novel<3, x>) -> ()
    }) {note = "\E4\B8\AD", sizes = [1, 2]} : (i32) -> (i32, i32)
    cf.br ^bb1(%0#1 : i32)
  ^bb1(%z: i32):
    return
  }
}
