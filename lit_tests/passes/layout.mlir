// RUN: ptoc-opt --layout --verify %s -o %t
// RUN: filecheck --check-prefixes=CHECK,HAS %s < %t
// RUN: filecheck --check-prefixes=CHECK,GONE %s < %t

// Shuffles against load and store modes.

!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f16 = !pto.ptr<f16, ub>
!ub_f32 = !pto.ptr<f32, ub>
!ub_si16 = !pto.ptr<si16, ub>
!ub_si32 = !pto.ptr<si32, ub>
!ub_ui16 = !pto.ptr<ui16, ub>
!ub_ui32 = !pto.ptr<ui32, ub>
!ub_ui8 = !pto.ptr<ui8, ub>
!f16 = !pto.vreg<128xf16>
!f32 = !pto.vreg<64xf32>
!i32 = !pto.vreg<64xi32>
!si16 = !pto.vreg<128xsi16>
!si32 = !pto.vreg<64xsi32>
!ui16 = !pto.vreg<128xui16>
!ui32 = !pto.vreg<64xui32>
!ui8 = !pto.vreg<256xui8>

// CHECK-LABEL: @shuffles_cancel_across_lanewise_work(
// HAS-DAG: pto.vexp
// HAS-DAG: pto.vexp
// GONE-NOT: pto.{{vintlv|vdintlv}}
func.func @shuffles_cancel_across_lanewise_work() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c512] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %a = pto.vexp %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vexp %odd, %all32 : !f32, !b32 -> !f32
    %low, %high = pto.vintlv %a, %b : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %high, %q[%c512], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @different_work_on_each_half(
// HAS-DAG: pto.vdintlv
// HAS-DAG: pto.vintlv
func.func @different_work_on_each_half() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c512] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %a = pto.vexp %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vabs %odd, %all32 : !f32, !b32 -> !f32
    %low, %high = pto.vintlv %a, %b : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %high, %q[%c512], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @deinterleaving_load_that_is_better_plain(
// HAS-DAG: pto.vlds
// HAS-DAG: pto.vlds
// GONE-NOT: {{vldsx2|vintlv}}
func.func @deinterleaving_load_that_is_better_plain() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %even, %odd = pto.vldsx2 %p[%c0], "DINTLV_B32" : !ub_f32, index -> !f32, !f32
    %a = pto.vexp %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vexp %odd, %all32 : !f32, !b32 -> !f32
    %low, %high = pto.vintlv %a, %b : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %high, %q[%c512], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @deinterleaving_load(
// HAS-DAG: pto.vldsx2 %p[%{{.*}}], "DINTLV_B32"
// GONE-NOT: pto.{{vdintlv|vlds }}
func.func @deinterleaving_load() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %sum = pto.vadd %even, %odd, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @loads_with_a_gap(
// HAS-DAG: pto.vdintlv %x, %y
// GONE-NOT: pto.vldsx2
func.func @loads_with_a_gap() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c72 = arith.constant 72 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c72] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %sum = pto.vadd %even, %odd, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// The 256 bytes after %x may lie outside UB, or be in flight.
// CHECK-LABEL: @load_that_would_read_further(
// HAS-DAG: pto.vdintlv
// GONE-NOT: pto.vldsx2
func.func @load_that_would_read_further() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %half = pto.pset_b32 "PAT_VL32" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %x : !f32, !f32 -> !f32, !f32
    %sum = pto.vadd %even, %odd, %half : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %q[%c0], %half : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @store_between_the_loads(
// HAS-DAG: pto.vdintlv %x, %y
// GONE-NOT: pto.vldsx2
func.func @store_between_the_loads() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %z = pto.vexp %x, %all32 : !f32, !b32 -> !f32
    pto.vsts %z, %p[%c0], %all32 : !f32, !ub_f32, !b32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %sum = pto.vadd %even, %odd, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @interleaving_store(
// HAS-DAG: pto.vstsx2 %x, %y, %q[%{{.*}}], "INTLV_B32"
// GONE-NOT: pto.vintlv
func.func @interleaving_store() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c512] : !ub_f32 -> !f32
    %low, %high = pto.vintlv %x, %y : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %high, %q[%c64], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// `vstsx2` would ignore the mask.
// CHECK-LABEL: @interleaving_store_under_a_tail(
// HAS-DAG: pto.vintlv
// GONE-NOT: pto.vstsx2
func.func @interleaving_store_under_a_tail(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c512] : !ub_f32 -> !f32
    %low, %high = pto.vintlv %x, %y : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %high, %q[%c64], %tail : !f32, !ub_f32, !b32
  }
  return
}

// The plain stores must write everything, as the pair store did in spite of its mask.
// CHECK-LABEL: @pair_store_that_is_better_plain(
// GONE-NOT: {{vdintlv|vstsx2|PAT_ALLF}}
// HAS-DAG: pto.vsts
// HAS-DAG: pto.vsts
func.func @pair_store_that_is_better_plain() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %none = pto.pset_b32 "PAT_ALLF" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c512] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %a = pto.vabs %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vabs %odd, %all32 : !f32, !b32 -> !f32
    pto.vstsx2 %a, %b, %q[%c0], "INTLV_B32", %none : !f32, !f32, !ub_f32, index, !b32
  }
  return
}

// CHECK-LABEL: @unpacking_load(
// HAS-DAG: UNPK_B16
// GONE-NOT: pto.vintlv
// GONE-NOT: part = "ODD"
func.func @unpacking_load() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub_f16 -> !f16
    %even = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %odd = pto.vcvt %x, %all16 {part = "ODD"} : !f16, !b16 -> !f32
    %low, %high = pto.vintlv %even, %odd : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @unpacking_load_of_bytes(
// HAS-DAG: UNPK4
// GONE-NOT: pto.vzunpack
func.func @unpacking_load_of_bytes() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui8
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_ui8 -> !ui8
    %halves = pto.vzunpack %x, %c0 : !ui8 -> !ui16
    %words = pto.vzunpack %halves, %c1 : !ui16 -> !ui32
    pto.vsts %words, %q[%c0], %all32 : !ui32, !ub_ui32, !b32
  }
  return
}

// An unpacking load fills with zeros.
// CHECK-LABEL: @unpacking_that_keeps_the_sign(
// HAS-DAG: pto.{{vsunpack|vcvt}}
func.func @unpacking_that_keeps_the_sign() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si16 -> !si16
    %words = pto.vsunpack %x, %c0 : !si16 -> !si32
    pto.vsts %words, %q[%c0], %all32 : !si32, !ub_si32, !b32
  }
  return
}

// CHECK-LABEL: @packing_store(
// HAS-DAG: PK_B32
// GONE-NOT: pto.{{vdintlv|vor|vpack}}
func.func @packing_store() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %first = pto.pset_b16 "PAT_VL64" : !b16
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %x : !f32, !f32 -> !f32, !f32
    %part0 = pto.vcvt %even, %all32 {part = "EVEN", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %part1 = pto.vcvt %odd, %all32 {part = "ODD", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %halves = pto.vor %part0, %part1, %all16 : !f16, !f16, !b16 -> !f16
    pto.vsts %halves, %q[%c0], %first : !f16, !ub_f16, !b16
  }
  return
}

// CHECK-LABEL: @two_packs_before_a_store(
// HAS-DAG: PK4_B32
// GONE-NOT: pto.vpack
func.func @two_packs_before_a_store() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %x = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %halves = pto.vpack %x, "LOWER" : !ui32 -> !ui16
    %bytes = pto.vpack %halves, "LOWER" : !ui16 -> !ui8
    pto.vsts %bytes, %q[%c0], %first : !ui8, !ub_ui8, !b8
  }
  return
}

// CHECK-LABEL: @pack_whose_zeros_are_stored(
// HAS-DAG: pto.vpack
func.func @pack_whose_zeros_are_stored() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  pto.vecscope {
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %halves = pto.vpack %x, "LOWER" : !ui32 -> !ui16
    pto.vsts %halves, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// CHECK-LABEL: @broadcasting_load(
// HAS-DAG: BRC_B32
// GONE-NOT: pto.vdup
func.func @broadcasting_load() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %everywhere = pto.vdup %x, %all32 {position = "LOWEST"} : !f32, !b32 -> !f32
    pto.vsts %everywhere, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @broadcast_under_a_tail(
// HAS-DAG: pto.vdup
func.func @broadcast_under_a_tail(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %some = pto.vdup %x, %tail {position = "LOWEST"} : !f32, !b32 -> !f32
    pto.vsts %some, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @block_broadcasting_load(
// HAS-DAG: E2B_B32
// GONE-NOT: pto.{{vselr|vci}}
func.func @block_broadcasting_load() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c3_i16 = arith.constant 3 : i16
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !ui32
    %block = pto.vshrs %lane, %c3_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %spread = pto.vselr %x, %block : !f32, !ui32 -> !f32
    pto.vsts %spread, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @block_broadcast_from_a_misaligned_lane(
// HAS-DAG: pto.vselr
// GONE-NOT: E2B
func.func @block_broadcast_from_a_misaligned_lane() attributes {pto.kernel} {
  %c8_i32 = arith.constant 8 : i32
  %c3_i16 = arith.constant 3 : i16
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c8_i32 {order = "ASC"} : i32 -> !ui32
    %block = pto.vshrs %lane, %c3_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %spread = pto.vselr %x, %block : !f32, !ui32 -> !f32
    pto.vsts %spread, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @gather_of_neighbours(
// HAS-DAG: pto.vlds
// GONE-NOT: pto.vgather2
func.func @gather_of_neighbours() attributes {pto.kernel} {
  %c8_i32 = arith.constant 8 : i32
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c8_i32 {order = "ASC"} : i32 -> !i32
    %x = pto.vgather2 %p, %lane, %all32 : !ub_f32, !i32, !b32 -> !f32
    pto.vsts %x, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @gather_of_misaligned_neighbours(
// HAS-DAG: pto.vgather2
func.func @gather_of_misaligned_neighbours() attributes {pto.kernel} {
  %c3_i32 = arith.constant 3 : i32
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c3_i32 {order = "ASC"} : i32 -> !i32
    %x = pto.vgather2 %p, %lane, %all32 : !ub_f32, !i32, !b32 -> !f32
    pto.vsts %x, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @gather_that_reads_less_than_a_load(
// HAS-DAG: pto.vgather2
func.func @gather_that_reads_less_than_a_load() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %half = pto.pset_b32 "PAT_VL32" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !i32
    %x = pto.vgather2 %p, %lane, %half : !ub_f32, !i32, !b32 -> !f32
    pto.vsts %x, %q[%c0], %half : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @gather_of_one_element(
// HAS-DAG: BRC_B32
// GONE-NOT: pto.vgather2
func.func @gather_of_one_element() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c256_i32 = arith.constant 256 : i32
  %c64_i32 = arith.constant 64 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0_i32 to %c256_i32 step %c64_i32 : i32 {
      %at = arith.index_cast %i : i32 to index
      %same = pto.vdup %i, %all32 : i32, !b32 -> !i32
      %x = pto.vgather2 %p, %same, %all32 : !ub_f32, !i32, !b32 -> !f32
      pto.vsts %x, %q[%at], %all32 : !f32, !ub_f32, !b32
    }
  }
  return
}

// CHECK-LABEL: @one_point_store(
// HAS-DAG: pto.vsts %sum, {{.*}}1PT_B32
// GONE-NOT: pto.vdup
func.func @one_point_store() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %sum = pto.vcadd %x, %all32 : !f32, !b32 -> !f32
    %everywhere = pto.vdup %sum, %all32 {position = "LOWEST"} : !f32, !b32 -> !f32
    pto.vsts %everywhere, %q[%c1], %all32 {dist = "1PT_B32"} : !f32, !ub_f32, !b32
  }
  return
}

// Each store still depends on the load of its own bytes, which `--verify` checks.
// CHECK-LABEL: @in_place_round_trip(
// GONE-NOT: pto.vintlv
func.func @in_place_round_trip() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %even, %odd = pto.vldsx2 %p[%c0], "DINTLV_B32" : !ub_f32, index -> !f32, !f32
    %a = pto.vexp %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vexp %odd, %all32 : !f32, !b32 -> !f32
    %low, %high = pto.vintlv %a, %b : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %p[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %high, %p[%c64], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// With plain loads, each store would overwrite a load that it does not depend on.
// CHECK-LABEL: @in_place_round_trip_that_swaps_halves(
// HAS-DAG: pto.vldsx2
func.func @in_place_round_trip_that_swaps_halves() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %even, %odd = pto.vldsx2 %p[%c0], "DINTLV_B32" : !ub_f32, index -> !f32, !f32
    %a = pto.vexp %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vexp %odd, %all32 : !f32, !b32 -> !f32
    %low, %high = pto.vintlv %a, %b : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %p[%c64], %all32 : !f32, !ub_f32, !b32
    pto.vsts %high, %p[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @scales_from_a_block_load(
// HAS-DAG: E2B_B32
// GONE-NOT: pto.{{vsldb|vselr}}
func.func @scales_from_a_block_load() attributes {pto.kernel} {
  %c0_i64 = arith.constant 0 : i64
  %c16384_i64 = arith.constant 16384 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %c0_i32 = arith.constant 0 : i32
  %c3_i16 = arith.constant 3 : i16
  %c8_i32 = arith.constant 8 : i32
  %c1_i16 = arith.constant 1 : i16
  %c0_i16 = arith.constant 0 : i16
  %c0 = arith.constant 0 : index
  %p = pto.castptr %c0_i64 : i64 -> !ub_f32
  %q = pto.castptr %c16384_i64 : i64 -> !ub_f32
  %s = pto.castptr %c32768_i64 : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !ui32
    %group = pto.vshrs %lane, %c3_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %index = pto.vadds %group, %c8_i32, %all32 : !ui32, i32, !b32 -> !ui32
    %blocks = pto.vsldb %s, %c1_i16, %c0_i16, %all32 : !ub_f32, i16, i16, !b32 -> !f32
    %scale = pto.vselr %blocks, %index : !f32, !ui32 -> !f32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vmul %x, %scale, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// An E2B load of these would be misaligned.
// CHECK-LABEL: @scales_across_two_blocks(
// HAS-DAG: pto.vselr
// GONE-NOT: E2B_B32
func.func @scales_across_two_blocks() attributes {pto.kernel} {
  %c0_i64 = arith.constant 0 : i64
  %c16384_i64 = arith.constant 16384 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %c0_i32 = arith.constant 0 : i32
  %c3_i16 = arith.constant 3 : i16
  %c4_i32 = arith.constant 4 : i32
  %c1_i16 = arith.constant 1 : i16
  %c0_i16 = arith.constant 0 : i16
  %c0 = arith.constant 0 : index
  %p = pto.castptr %c0_i64 : i64 -> !ub_f32
  %q = pto.castptr %c16384_i64 : i64 -> !ub_f32
  %s = pto.castptr %c32768_i64 : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !ui32
    %group = pto.vshrs %lane, %c3_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %index = pto.vadds %group, %c4_i32, %all32 : !ui32, i32, !b32 -> !ui32
    %blocks = pto.vsldb %s, %c1_i16, %c0_i16, %all32 : !ub_f32, i16, i16, !b32 -> !f32
    %scale = pto.vselr %blocks, %index : !f32, !ui32 -> !f32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vmul %x, %scale, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @halves_of_lanes(
// HAS-DAG: DINTLV_B16
// GONE-NOT: pto.{{vshrs|vpack}}
func.func @halves_of_lanes() attributes {pto.kernel} {
  %c0_i64 = arith.constant 0 : i64
  %c16384_i64 = arith.constant 16384 : i64
  %c0 = arith.constant 0 : index
  %c16_i16 = arith.constant 16 : i16
  %c64 = arith.constant 64 : index
  %p = pto.castptr %c0_i64 : i64 -> !ub_ui32
  %q = pto.castptr %c16384_i64 : i64 -> !ub_ui16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %a = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %a_shifted = pto.vshrs %a, %c16_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %a_high = pto.vbitcast %a_shifted : !ui32 -> !ui16
    %a_low = pto.vbitcast %a : !ui32 -> !ui16
    %a_max = pto.vmax %a_high, %a_low, %all16 : !ui16, !ui16, !b16 -> !ui16
    %a_wide = pto.vbitcast %a_max : !ui16 -> !ui32
    %a_packed = pto.vpack %a_wide, "LOWER" : !ui32 -> !ui16
    %b = pto.vlds %p[%c64] : !ub_ui32 -> !ui32
    %b_shifted = pto.vshrs %b, %c16_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %b_high = pto.vbitcast %b_shifted : !ui32 -> !ui16
    %b_low = pto.vbitcast %b : !ui32 -> !ui16
    %b_max = pto.vmax %b_high, %b_low, %all16 : !ui16, !ui16, !b16 -> !ui16
    %b_wide = pto.vbitcast %b_max : !ui16 -> !ui32
    %b_packed = pto.vpack %b_wide, "HIGHER" : !ui32 -> !ui16
    %both = pto.vor %a_packed, %b_packed, %all16 : !ui16, !ui16, !b16 -> !ui16
    pto.vsts %both, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// CHECK-LABEL: @a_shift_by_part_of_a_byte(
// HAS-DAG: pto.vshrs
// HAS-DAG: pto.vshrs
func.func @a_shift_by_part_of_a_byte() attributes {pto.kernel} {
  %c0_i64 = arith.constant 0 : i64
  %c16384_i64 = arith.constant 16384 : i64
  %c0 = arith.constant 0 : index
  %c15_i16 = arith.constant 15 : i16
  %c64 = arith.constant 64 : index
  %p = pto.castptr %c0_i64 : i64 -> !ub_ui32
  %q = pto.castptr %c16384_i64 : i64 -> !ub_ui16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %a = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %a_shifted = pto.vshrs %a, %c15_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %a_high = pto.vbitcast %a_shifted : !ui32 -> !ui16
    %a_low = pto.vbitcast %a : !ui32 -> !ui16
    %a_max = pto.vmax %a_high, %a_low, %all16 : !ui16, !ui16, !b16 -> !ui16
    %a_wide = pto.vbitcast %a_max : !ui16 -> !ui32
    %a_packed = pto.vpack %a_wide, "LOWER" : !ui32 -> !ui16
    %b = pto.vlds %p[%c64] : !ub_ui32 -> !ui32
    %b_shifted = pto.vshrs %b, %c15_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %b_high = pto.vbitcast %b_shifted : !ui32 -> !ui16
    %b_low = pto.vbitcast %b : !ui32 -> !ui16
    %b_max = pto.vmax %b_high, %b_low, %all16 : !ui16, !ui16, !b16 -> !ui16
    %b_wide = pto.vbitcast %b_max : !ui16 -> !ui32
    %b_packed = pto.vpack %b_wide, "HIGHER" : !ui32 -> !ui16
    %both = pto.vor %a_packed, %b_packed, %all16 : !ui16, !ui16, !b16 -> !ui16
    pto.vsts %both, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}
