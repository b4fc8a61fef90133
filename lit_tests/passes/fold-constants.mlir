// RUN: ptoc-opt --fold-constants --verify %s -o %t
// RUN: filecheck --check-prefixes=CHECK,HAS %s < %t
// RUN: filecheck --check-prefixes=CHECK,GONE %s < %t

// Constant masks and vectors, selects that choose nothing, and neutral operands.

!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f16 = !pto.ptr<f16, ub>
!ub_f32 = !pto.ptr<f32, ub>
!ub_i32 = !pto.ptr<i32, ub>
!ub_ui8 = !pto.ptr<ui8, ub>
!f16 = !pto.vreg<128xf16>
!f32 = !pto.vreg<64xf32>
!i32 = !pto.vreg<64xi32>
!ui8 = !pto.vreg<256xui8>

// CHECK-LABEL: @tail_that_is_always_full(
// HAS-DAG: pto.pset_b32 "PAT_ALL"
// GONE-NOT: pto.plt
func.func @tail_that_is_always_full() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c256_i32 = arith.constant 256 : i32
  %c64_i32 = arith.constant 64 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    scf.for %i = %c0_i32 to %c256_i32 step %c64_i32 : i32 {
      %count = arith.subi %c256_i32, %i : i32
      %at = arith.index_cast %i : i32 to index
      %tail, %left = pto.plt_b32 %count : i32 -> !b32, i32
      %x = pto.vlds %p[%at] : !ub_f32 -> !f32
      pto.vsts %x, %q[%at], %tail : !f32, !ub_f32, !b32
    }
  }
  return
}

// CHECK-LABEL: @tail_that_is_one_short(
// HAS-DAG: pto.plt_b32 %count
func.func @tail_that_is_one_short() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c256_i32 = arith.constant 256 : i32
  %c64_i32 = arith.constant 64 : i32
  %c255_i32 = arith.constant 255 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    scf.for %i = %c0_i32 to %c256_i32 step %c64_i32 : i32 {
      %count = arith.subi %c255_i32, %i : i32
      %at = arith.index_cast %i : i32 to index
      %tail, %left = pto.plt_b32 %count : i32 -> !b32, i32
      %x = pto.vlds %p[%at] : !ub_f32 -> !f32
      pto.vsts %x, %q[%at], %tail : !f32, !ub_f32, !b32
    }
  }
  return
}

// CHECK-LABEL: @count_that_a_full_tail_leaves(
// HAS-DAG: "PAT_ALL"
// HAS-DAG: "PAT_{{VL32|H}}"
// GONE-NOT: pto.plt
func.func @count_that_a_full_tail_leaves() attributes {pto.kernel} {
  %c96_i32 = arith.constant 96 : i32
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %full, %left = pto.plt_b32 %c96_i32 : i32 -> !b32, i32
    %half, %nothing = pto.plt_b32 %left : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    pto.vsts %x, %q[%c0], %full : !f32, !ub_f32, !b32
    pto.vsts %x, %q[%c64], %half : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @interleaved_constant_masks(
// HAS-DAG: "PAT_VL16"
// GONE-NOT: pto.pintlv
func.func @interleaved_constant_masks() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %eight = pto.pset_b32 "PAT_VL8" : !b32
    %low, %high = pto.pintlv_b32 %eight, %eight : !b32, !b32 -> !b32, !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    pto.vsts %x, %q[%c0], %low : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @interleaved_run_time_masks(
// HAS-DAG: pto.pintlv
func.func @interleaved_run_time_masks(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %low, %high = pto.pintlv_b32 %tail, %all32 : !b32, !b32 -> !b32, !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    pto.vsts %x, %q[%c0], %low : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @equal_masks(
// HAS-DAG: pto.vsts %x, %q[%c64], %tail
// GONE-NOT: %again
func.func @equal_masks(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %again, %rest = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    pto.vsts %x, %q[%c0], %tail : !f32, !ub_f32, !b32
    pto.vsts %x, %q[%c64], %again : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @equal_counts_at_two_widths(
// HAS-DAG: pto.plt_b32 %n
// HAS-DAG: pto.plt_b16 %n
func.func @equal_counts_at_two_widths(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f16
  pto.vecscope {
    %tail32, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %tail16, %rest = pto.plt_b16 %n : i32 -> !b16, i32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %q[%c0] : !ub_f16 -> !f16
    pto.vsts %x, %p[%c64], %tail32 : !f32, !ub_f32, !b32
    pto.vsts %y, %q[%c128], %tail16 : !f16, !ub_f16, !b16
  }
  return
}

// As b8, a full b32 mask is one quarter true.
// CHECK-LABEL: @view_of_a_full_mask(
// HAS-DAG: pto.vsel %x, %y
func.func @view_of_a_full_mask() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui8
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %quarter = pto.pbitcast %all32 : !b32 -> !b8
    %x = pto.vlds %p[%c0] : !ub_ui8 -> !ui8
    %y = pto.vlds %p[%c256] : !ub_ui8 -> !ui8
    %z = pto.vsel %x, %y, %quarter : !ui8, !ui8, !b8 -> !ui8
    pto.vsts %z, %q[%c0], %all8 : !ui8, !ub_ui8, !b8
  }
  return
}

// CHECK-LABEL: @computed_constant_mask(
// HAS-DAG: "PAT_M4"
// GONE-NOT: pto.{{vci|vand|vcmps|vdup}}
func.func @computed_constant_mask() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c3_i32 = arith.constant 3 : i32
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !i32
    %three = pto.vdup %c3_i32, %all32 : i32, !b32 -> !i32
    %rest = pto.vand %lane, %three, %all32 : !i32, !i32, !b32 -> !i32
    %fourth = pto.vcmps %rest, %c0_i32, %all32, "eq" : !i32, i32, !b32 -> !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    pto.vsts %x, %q[%c0], %fourth : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @computed_constant_vector(
// HAS-DAG: arith.constant 12 : i32
// GONE-NOT: pto.{{vadd|vmul}}
func.func @computed_constant_vector() attributes {pto.kernel} {
  %c3_i32 = arith.constant 3 : i32
  %c0 = arith.constant 0 : index
  %at_q = arith.constant 0 : i64
  %q = pto.castptr %at_q : i64 -> !ub_i32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %three = pto.vdup %c3_i32, %all32 : i32, !b32 -> !i32
    %nine = pto.vmul %three, %three, %all32 : !i32, !i32, !b32 -> !i32
    %twelve = pto.vadd %nine, %three, %all32 : !i32, !i32, !b32 -> !i32
    pto.vsts %twelve, %q[%c0], %all32 : !i32, !ub_i32, !b32
  }
  return
}

// CHECK-LABEL: @float_arithmetic_is_left_to_the_device(
// HAS-DAG: pto.vexp
func.func @float_arithmetic_is_left_to_the_device() attributes {pto.kernel} {
  %c1_f32 = arith.constant 1.0 : f32
  %c0 = arith.constant 0 : index
  %at_q = arith.constant 0 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %one = pto.vdup %c1_f32, %all32 : f32, !b32 -> !f32
    %e = pto.vexp %one, %all32 : !f32, !b32 -> !f32
    pto.vsts %e, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// This pair works around a fault in the vendor's toolchain.
// CHECK-LABEL: @counter_plus_a_constant(
// HAS-DAG: %lane = pto.vci %c0_i32
// HAS-DAG: pto.vadds %lane, %c5_i32
func.func @counter_plus_a_constant() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c5_i32 = arith.constant 5 : i32
  %c0 = arith.constant 0 : index
  %at_q = arith.constant 0 : i64
  %q = pto.castptr %at_q : i64 -> !ub_i32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !i32
    %from_five = pto.vadds %lane, %c5_i32, %all32 : !i32, i32, !b32 -> !i32
    pto.vsts %from_five, %q[%c0], %all32 : !i32, !ub_i32, !b32
  }
  return
}

// CHECK-LABEL: @work_under_a_false_mask(
// HAS-DAG: pto.vsts
// GONE-NOT: pto.{{vexp|vcadd|vgather2|vlds}}
func.func @work_under_a_false_mask() attributes {pto.kernel} {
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
    %y = pto.vexp %x, %none : !f32, !b32 -> !f32
    %sum = pto.vcadd %x, %none : !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %sum, %q[%c64], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @gather_under_a_false_mask(
// GONE-NOT: pto.vgather2
func.func @gather_under_a_false_mask() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %none = pto.pset_b32 "PAT_ALLF" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !i32
    %x = pto.vgather2 %p, %lane, %none : !ub_f32, !i32, !b32 -> !f32
    pto.vsts %x, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @work_under_a_run_time_mask(
// HAS-DAG: pto.vexp %x, %tail
func.func @work_under_a_run_time_mask(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vexp %x, %tail : !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @select_under_a_true_mask(
// HAS-DAG: pto.vsts %x
// GONE-NOT: pto.vsel
func.func @select_under_a_true_mask() attributes {pto.kernel} {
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
    %z = pto.vsel %x, %y, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @select_after_an_op_that_zeroes(
// HAS-DAG: pto.vsts %y
// GONE-NOT: pto.vsel
func.func @select_after_an_op_that_zeroes(%n: i32) attributes {pto.kernel} {
  %c0_f32 = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %zero = pto.vdup %c0_f32, %all32 : f32, !b32 -> !f32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vexp %x, %tail : !f32, !b32 -> !f32
    %z = pto.vsel %y, %zero, %tail : !f32, !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @select_of_minus_zero(
// HAS-DAG: pto.vsel
func.func @select_of_minus_zero(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  %minus_zero = arith.constant -0.0 : f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %zero = pto.vdup %minus_zero, %all32 : f32, !b32 -> !f32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vexp %x, %tail : !f32, !b32 -> !f32
    %z = pto.vsel %y, %zero, %tail : !f32, !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @select_under_another_mask(
// HAS-DAG: pto.vsel
func.func @select_under_another_mask(%n: i32, %m: i32) attributes {pto.kernel} {
  %c0_f32 = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %other, %rest = pto.plt_b32 %m : i32 -> !b32, i32
    %zero = pto.vdup %c0_f32, %all32 : f32, !b32 -> !f32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vexp %x, %tail : !f32, !b32 -> !f32
    %z = pto.vsel %y, %zero, %other : !f32, !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @neutral_integers(
// HAS-DAG: pto.vsts %x
// GONE-NOT: pto.{{vadd|vmul|vor|vshr}}
func.func @neutral_integers() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c0 = arith.constant 0 : index
  %c1_i32 = arith.constant 1 : i32
  %c0_i16 = arith.constant 0 : i16
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_i32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_i32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %zero = pto.vdup %c0_i32, %all32 : i32, !b32 -> !i32
    %x = pto.vlds %p[%c0] : !ub_i32 -> !i32
    %a = pto.vadd %zero, %x, %all32 : !i32, !i32, !b32 -> !i32
    %b = pto.vmuls %a, %c1_i32, %all32 : !i32, i32, !b32 -> !i32
    %c = pto.vor %b, %zero, %all32 : !i32, !i32, !b32 -> !i32
    %d = pto.vshrs %c, %c0_i16, %all32 : !i32, i16, !b32 -> !i32
    pto.vsts %d, %q[%c0], %all32 : !i32, !ub_i32, !b32
  }
  return
}

// CHECK-LABEL: @zero_on_the_left_of_a_difference(
// HAS-DAG: pto.vsub
func.func @zero_on_the_left_of_a_difference() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_i32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_i32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %zero = pto.vdup %c0_i32, %all32 : i32, !b32 -> !i32
    %x = pto.vlds %p[%c0] : !ub_i32 -> !i32
    %y = pto.vsub %zero, %x, %all32 : !i32, !i32, !b32 -> !i32
    pto.vsts %y, %q[%c0], %all32 : !i32, !ub_i32, !b32
  }
  return
}

// CHECK-LABEL: @neutral_floats(
// HAS-DAG: pto.vsts %x
// GONE-NOT: pto.{{vadds|vmuls|vmaxs}}
func.func @neutral_floats() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1_f32 = arith.constant 1.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  %minus_zero = arith.constant -0.0 : f32
  %lowest = arith.constant 0xFF800000 : f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %a = pto.vadds %x, %minus_zero, %all32 : !f32, f32, !b32 -> !f32
    %b = pto.vmuls %a, %c1_f32, %all32 : !f32, f32, !b32 -> !f32
    %c = pto.vmaxs %b, %lowest, %all32 : !f32, f32, !b32 -> !f32
    pto.vsts %c, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// x + 0.0 changes -0.0, and x * 0.0 and x - x are NaN for an infinity.
// CHECK-LABEL: @floats_that_are_not_neutral(
// HAS-DAG: pto.vadds
// HAS-DAG: pto.vmuls
// HAS-DAG: pto.vsub
func.func @floats_that_are_not_neutral() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_f32 = arith.constant 0.0 : f32
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %a = pto.vadds %x, %c0_f32, %all32 : !f32, f32, !b32 -> !f32
    %b = pto.vmuls %x, %c0_f32, %all32 : !f32, f32, !b32 -> !f32
    %c = pto.vsub %x, %x, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %a, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %b, %q[%c64], %all32 : !f32, !ub_f32, !b32
    pto.vsts %c, %q[%c128], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// The sum still clears the lanes past the tail.
// CHECK-LABEL: @neutral_operand_under_a_tail(
// HAS-DAG: pto.vadds %x, %c0_i32, %tail
func.func @neutral_operand_under_a_tail(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_i32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_i32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub_i32 -> !i32
    %y = pto.vadds %x, %c0_i32, %tail : !i32, i32, !b32 -> !i32
    pto.vsts %y, %q[%c0], %all32 : !i32, !ub_i32, !b32
  }
  return
}

// CHECK-LABEL: @view_of_a_view(
// GONE-NOT: pto.vbitcast
func.func @view_of_a_view() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %bytes = pto.vbitcast %x : !f32 -> !ui8
    %y = pto.vbitcast %bytes : !ui8 -> !f32
    pto.vsts %y, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @shift_count_that_a_lane_cannot_hold(
// HAS-DAG: pto.vshrs
func.func @shift_count_that_a_lane_cannot_hold() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256_i16 = arith.constant 256 : i16
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui8
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %x = pto.vlds %p[%c0] : !ub_ui8 -> !ui8
    %y = pto.vshrs %x, %c256_i16, %all8 : !ui8, i16, !b8 -> !ui8
    pto.vsts %y, %q[%c0], %all8 : !ui8, !ub_ui8, !b8
  }
  return
}

// CHECK-LABEL: @counter_from_another_start(
// HAS-DAG: pto.vci %c0_i32
func.func @counter_from_another_start() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c5_i32 = arith.constant 5 : i32
  %c0 = arith.constant 0 : index
  %at_q = arith.constant 0 : i64
  %q = pto.castptr %at_q : i64 -> !ub_i32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !i32
    %five = pto.vdup %c5_i32, %all32 : i32, !b32 -> !i32
    %y = pto.vadd %lane, %five, %all32 : !i32, !i32, !b32 -> !i32
    pto.vsts %y, %q[%c0], %all32 : !i32, !ub_i32, !b32
  }
  return
}

// A new constant would take the same mask, which is made in the loop, and so be no cheaper.
// CHECK-LABEL: @constant_that_cannot_leave_its_loop(
// HAS-DAG: %zero = pto.vdup %c0_i32, %all32
func.func @constant_that_cannot_leave_its_loop() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  %at_q = arith.constant 0 : i64
  %q = pto.castptr %at_q : i64 -> !ub_i32
  pto.vecscope {
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    scf.for %i = %c0 to %c256 step %c64 {
      %all32 = pto.pbitcast %all16 : !b16 -> !b32
      %zero = pto.vdup %c0_i32, %all32 : i32, !b32 -> !i32
      pto.vsts %zero, %q[%i], %all32 : !i32, !ub_i32, !b32
    }
  }
  return
}
