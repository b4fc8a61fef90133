// RUN: ptoc-opt --dead-part-elim --verify %s -o %t
// RUN: filecheck --check-prefixes=CHECK,HAS %s < %t
// RUN: filecheck --check-prefixes=CHECK,GONE %s < %t
// RUN: ptoc-opt --dead-part-elim %t | diff %t -

// Readers: which of them ignore lane order, and which read more than their mask says.

!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f32 = !pto.ptr<f32, ub>
!ub_si16 = !pto.ptr<si16, ub>
!ub_si32 = !pto.ptr<si32, ub>
!ub_ui16 = !pto.ptr<ui16, ub>
!ub_ui32 = !pto.ptr<ui32, ub>
!ub_ui8 = !pto.ptr<ui8, ub>
!f32 = !pto.vreg<64xf32>
!si16 = !pto.vreg<128xsi16>
!si32 = !pto.vreg<64xsi32>
!ui16 = !pto.vreg<128xui16>
!ui32 = !pto.vreg<64xui32>
!ui8 = !pto.vreg<256xui8>

// Each of the next four reduces its lanes with neighbours swapped.
// CHECK-LABEL: @integer_sum(
// HAS-DAG: pto.vcadd %x
// GONE-NOT: pto.{{vintlv|vdintlv}}
func.func @integer_sum() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %kept = pto.pset_b32 "PAT_VL1" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %even, %odd = pto.vdintlv %x, %x : !si32, !si32 -> !si32, !si32
    %low, %high = pto.vintlv %odd, %even : !si32, !si32 -> !si32, !si32
    %r = pto.vcadd %low, %all32 : !si32, !b32 -> !si32
    pto.vsts %r, %q[%c0], %kept : !si32, !ub_si32, !b32
  }
  return
}

// CHECK-LABEL: @float_sum(
// HAS-DAG: pto.vcadd %low
func.func @float_sum() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %kept = pto.pset_b32 "PAT_VL1" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %x : !f32, !f32 -> !f32, !f32
    %low, %high = pto.vintlv %odd, %even : !f32, !f32 -> !f32, !f32
    %r = pto.vcadd %low, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @maximum(
// HAS-DAG: pto.vcmax %x
// GONE-NOT: pto.{{vintlv|vdintlv}}
func.func @maximum() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %kept = pto.pset_b32 "PAT_VL1" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %x : !f32, !f32 -> !f32, !f32
    %low, %high = pto.vintlv %odd, %even : !f32, !f32 -> !f32, !f32
    %r = pto.vcmax %low, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @maximum_and_its_index(
// HAS-DAG: pto.vcmax %low
func.func @maximum_and_its_index() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %kept = pto.pset_b32 "PAT_VL2" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %x : !f32, !f32 -> !f32, !f32
    %low, %high = pto.vintlv %odd, %even : !f32, !f32 -> !f32, !f32
    %r = pto.vcmax %low, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// The shuffle moves lanes from one group to another.
// CHECK-LABEL: @maximum_of_each_group(
// HAS-DAG: pto.vcgmax %even
func.func @maximum_of_each_group() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %eight = pto.pset_b32 "PAT_VL8" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %x : !f32, !f32 -> !f32, !f32
    %r = pto.vcgmax %even, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %eight : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @sum_that_counts_lanes_twice(
// HAS-DAG: pto.vcadd %even
func.func @sum_that_counts_lanes_twice() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %one = pto.pset_b32 "PAT_VL1" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %even, %odd = pto.vdintlv %x, %x : !si32, !si32 -> !si32, !si32
    %r = pto.vcadd %even, %all32 : !si32, !b32 -> !si32
    pto.vsts %r, %q[%c0], %one : !si32, !ub_si32, !b32
  }
  return
}

// CHECK-LABEL: @store_that_writes_nothing(
// GONE-NOT: pto.{{vlds|vabs|vsts}}
func.func @store_that_writes_nothing() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %none = pto.pset_b32 "PAT_ALLF" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vabs %x, %all32 : !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %none : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @one_point_store_ignores_its_mask(
// HAS-DAG: pto.vabs
// HAS-DAG: 1PT_B32
func.func @one_point_store_ignores_its_mask() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %none = pto.pset_b32 "PAT_ALLF" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vabs %x, %all32 : !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %none {dist = "1PT_B32"} : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @pair_store_ignores_its_mask(
// HAS-DAG: pto.vabs
// HAS-DAG: pto.vneg
// HAS-DAG: pto.vstsx2 %a, %b
func.func @pair_store_ignores_its_mask() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %none = pto.pset_b32 "PAT_ALLF" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %a = pto.vabs %x, %all32 : !f32, !b32 -> !f32
    %b = pto.vneg %x, %all32 : !f32, !b32 -> !f32
    pto.vstsx2 %a, %b, %q[%c0], "INTLV_B32", %none : !f32, !f32, !ub_f32, index, !b32
  }
  return
}

// The `vor` copies its operand, but also clears half of it.
// CHECK-LABEL: @inactive_lanes_are_zero(
// HAS-DAG: pto.vor %x, %x, %half
func.func @inactive_lanes_are_zero() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %half = pto.pset_b32 "PAT_VL32" : !b32
    %x = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %y = pto.vor %x, %x, %half : !ui32, !ui32, !b32 -> !ui32
    pto.vsts %y, %q[%c0], %all32 : !ui32, !ub_ui32, !b32
  }
  return
}

// Nothing is assumed of them, so even an all-false mask keeps the op and its inputs.
// CHECK-LABEL: @inactive_lanes_of_a_merging_op(
// HAS-DAG: pto.vmula %x, %y, %y
func.func @inactive_lanes_of_a_merging_op() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %none = pto.pset_b32 "PAT_ALLF" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %z = pto.vmula %x, %y, %y, %none : !f32, !f32, !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @copy_for_the_register_allocator(
// HAS-DAG: pto.vmov %x
// HAS-DAG: pto.vsts %copy
func.func @copy_for_the_register_allocator() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %copy = pto.vmov %x, %all32 : !f32, !b32 -> !f32
    pto.vsts %copy, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @wrapping_cast(
// GONE-NOT: pto.{{vcvt|vor}}
func.func @wrapping_cast() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %even, %odd = pto.vdintlv %x, %x : !si32, !si32 -> !si32, !si32
    %in0, %in2 = pto.vdintlv %even, %even : !si32, !si32 -> !si32, !si32
    %in1, %in3 = pto.vdintlv %odd, %odd : !si32, !si32 -> !si32, !si32
    %part0 = pto.vcvt %in0, %all32 {part = "P0", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %part1 = pto.vcvt %in1, %all32 {part = "P1", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %part2 = pto.vcvt %in2, %all32 {part = "P2", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %part3 = pto.vcvt %in3, %all32 {part = "P3", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %or1 = pto.vor %part0, %part1, %all8 : !ui8, !ui8, !b8 -> !ui8
    %or2 = pto.vor %or1, %part2, %all8 : !ui8, !ui8, !b8 -> !ui8
    %bytes = pto.vor %or2, %part3, %all8 : !ui8, !ui8, !b8 -> !ui8
    pto.vsts %bytes, %q[%c0], %first : !ui8, !ub_ui8, !b8
  }
  return
}

// CTRL may make it saturate, so one cast stays.
// CHECK-LABEL: @wrapping_cast_after_set_ctrl(
// HAS-DAG: pto.vcvt
// GONE-NOT: pto.vor
func.func @wrapping_cast_after_set_ctrl(%bits: i64) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.set_ctrl %bits : i64
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %even, %odd = pto.vdintlv %x, %x : !si32, !si32 -> !si32, !si32
    %in0, %in2 = pto.vdintlv %even, %even : !si32, !si32 -> !si32, !si32
    %in1, %in3 = pto.vdintlv %odd, %odd : !si32, !si32 -> !si32, !si32
    %part0 = pto.vcvt %in0, %all32 {part = "P0", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %part1 = pto.vcvt %in1, %all32 {part = "P1", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %part2 = pto.vcvt %in2, %all32 {part = "P2", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %part3 = pto.vcvt %in3, %all32 {part = "P3", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %or1 = pto.vor %part0, %part1, %all8 : !ui8, !ui8, !b8 -> !ui8
    %or2 = pto.vor %or1, %part2, %all8 : !ui8, !ui8, !b8 -> !ui8
    %bytes = pto.vor %or2, %part3, %all8 : !ui8, !ui8, !b8 -> !ui8
    pto.vsts %bytes, %q[%c0], %first : !ui8, !ub_ui8, !b8
  }
  return
}

// Only its dependence on %x keeps the store behind the load that the other store needs.
// CHECK-LABEL: @in_place_store_keeps_its_load(
// HAS-DAG: pto.vsts %y, %p[%c0]
// HAS-DAG: %y = pto.vsel %other, %x
func.func @in_place_store_keeps_its_load() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c2048 = arith.constant 2048 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %other = pto.vlds %p[%c1024] : !ub_f32 -> !f32
    %y = pto.vsel %other, %x, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %p[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %x, %p[%c2048], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @store_elsewhere_needs_no_load(
// GONE-NOT: pto.vsel
func.func @store_elsewhere_needs_no_load() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c512 = arith.constant 512 : index
  %c2048 = arith.constant 2048 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %other = pto.vlds %p[%c1024] : !ub_f32 -> !f32
    %y = pto.vsel %other, %x, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %p[%c512], %all32 : !f32, !ub_f32, !b32
    pto.vsts %x, %p[%c2048], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @maximum_of_pairwise_maxima(
// HAS-DAG: pto.vcmax %x
// GONE-NOT: pto.{{vdintlv|vmax}}
func.func @maximum_of_pairwise_maxima() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %half = pto.pset_b32 "PAT_VL32" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %x : !f32, !f32 -> !f32, !f32
    %m = pto.vmax %even, %odd, %all32 : !f32, !f32, !b32 -> !f32
    %r = pto.vcmax %m, %half : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %all32 {dist = "1PT_B32"} : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @unsigned_maximum_of_signed_maxima(
// HAS-DAG: pto.vmax
func.func @unsigned_maximum_of_signed_maxima() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %half = pto.pset_b32 "PAT_VL32" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %even, %odd = pto.vdintlv %x, %x : !si32, !si32 -> !si32, !si32
    %m = pto.vmax %even, %odd, %all32 : !si32, !si32, !b32 -> !si32
    %u = pto.vbitcast %m : !si32 -> !ui32
    %r = pto.vcmax %u, %half : !ui32, !b32 -> !ui32
    pto.vsts %r, %q[%c0], %all32 {dist = "1PT_B32"} : !ui32, !ub_ui32, !b32
  }
  return
}

// CHECK-LABEL: @wide_sum_of_sums_that_wrap(
// HAS-DAG: pto.vadd
func.func @wide_sum_of_sums_that_wrap() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %half = pto.pset_b16 "PAT_VL64" : !b16
    %x = pto.vlds %p[%c0] : !ub_si16 -> !si16
    %even, %odd = pto.vdintlv %x, %x : !si16, !si16 -> !si16, !si16
    %m = pto.vadd %even, %odd, %all16 : !si16, !si16, !b16 -> !si16
    %r = pto.vcadd %m, %half : !si16, !b16 -> !si32
    pto.vsts %r, %q[%c0], %all32 {dist = "1PT_B32"} : !si32, !ub_si32, !b32
  }
  return
}

// CHECK-LABEL: @histogram_and_maximum_of_one_register(
// HAS-DAG: pto.dhistv2 %bins
// HAS-DAG: pto.vcmax
// GONE-NOT: pto.vor
func.func @histogram_and_maximum_of_one_register() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  %at_r = arith.constant 32768 : i64
  %r = pto.castptr %at_r : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %bins = pto.vlds %q[%c0] : !ub_ui16 -> !ui16
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %even, %odd = pto.vdintlv %x, %x : !si32, !si32 -> !si32, !si32
    %in0, %in2 = pto.vdintlv %even, %even : !si32, !si32 -> !si32, !si32
    %in1, %in3 = pto.vdintlv %odd, %odd : !si32, !si32 -> !si32, !si32
    %part0 = pto.vcvt %in0, %all32 {part = "P0", sat = "SAT"} : !si32, !b32 -> !ui8
    %part1 = pto.vcvt %in1, %all32 {part = "P1", sat = "SAT"} : !si32, !b32 -> !ui8
    %part2 = pto.vcvt %in2, %all32 {part = "P2", sat = "SAT"} : !si32, !b32 -> !ui8
    %part3 = pto.vcvt %in3, %all32 {part = "P3", sat = "SAT"} : !si32, !b32 -> !ui8
    %or1 = pto.vor %part0, %part1, %all8 : !ui8, !ui8, !b8 -> !ui8
    %or2 = pto.vor %or1, %part2, %all8 : !ui8, !ui8, !b8 -> !ui8
    %bytes = pto.vor %or2, %part3, %all8 : !ui8, !ui8, !b8 -> !ui8
    %more = pto.dhistv2 %bins, %bytes, %first, %c0_i32 : !ui16, !ui8, !b8, i32 -> !ui16
    %max = pto.vcmax %bytes, %first : !ui8, !b8 -> !ui8
    pto.vsts %more, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
    pto.vsts %max, %r[%c0], %all8 {dist = "1PT_B8"} : !ui8, !ub_ui8, !b8
  }
  return
}
