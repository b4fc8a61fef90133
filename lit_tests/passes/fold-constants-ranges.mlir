// RUN: ptoc-opt --fold-constants --verify %s -o %t
// RUN: filecheck --check-prefixes=CHECK,HAS %s < %t
// RUN: filecheck --check-prefixes=CHECK,GONE %s < %t

// Clamps, wraps, comparisons and saturation that known ranges make idle.

!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f32 = !pto.ptr<f32, ub>
!ub_si32 = !pto.ptr<si32, ub>
!ub_ui32 = !pto.ptr<ui32, ub>
!ub_ui8 = !pto.ptr<ui8, ub>
!f32 = !pto.vreg<64xf32>
!si32 = !pto.vreg<64xsi32>
!ui32 = !pto.vreg<64xui32>
!ui8 = !pto.vreg<256xui8>

// CHECK-LABEL: @clamp_of_a_widened_byte(
// GONE-NOT: pto.{{vmins|vand}}
func.func @clamp_of_a_widened_byte() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c255_i32 = arith.constant 255 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui8
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %x = pto.vlds %p[%c0] : !ub_ui8 -> !ui8
    %wide = pto.vcvt %x, %all8 {part = "P1"} : !ui8, !b8 -> !ui32
    %ones = pto.vdup %c255_i32, %all32 : i32, !b32 -> !ui32
    %clamped = pto.vmins %wide, %c255_i32, %all32 : !ui32, i32, !b32 -> !ui32
    %wrapped = pto.vand %clamped, %ones, %all32 : !ui32, !ui32, !b32 -> !ui32
    pto.vsts %wrapped, %q[%c0], %all32 : !ui32, !ub_ui32, !b32
  }
  return
}

// CHECK-LABEL: @clamp_that_is_one_too_tight(
// HAS-DAG: pto.vmins
func.func @clamp_that_is_one_too_tight() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c254_i32 = arith.constant 254 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui8
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %x = pto.vlds %p[%c0] : !ub_ui8 -> !ui8
    %wide = pto.vcvt %x, %all8 {part = "P1"} : !ui8, !b8 -> !ui32
    %clamped = pto.vmins %wide, %c254_i32, %all32 : !ui32, i32, !b32 -> !ui32
    pto.vsts %clamped, %q[%c0], %all32 : !ui32, !ub_ui32, !b32
  }
  return
}

// CHECK-LABEL: @clamp_under_a_tail(
// HAS-DAG: pto.vmins
func.func @clamp_under_a_tail(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c255_i32 = arith.constant 255 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui8
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub_ui8 -> !ui8
    %wide = pto.vcvt %x, %all8 {part = "P1"} : !ui8, !b8 -> !ui32
    %clamped = pto.vmins %wide, %c255_i32, %tail : !ui32, i32, !b32 -> !ui32
    pto.vsts %clamped, %q[%c0], %all32 : !ui32, !ub_ui32, !b32
  }
  return
}

// CHECK-LABEL: @zeros_of_inactive_lanes_are_in_the_range(
// HAS-DAG: %first = pto.vmaxs
// HAS-DAG: %second = pto.vmaxs
func.func @zeros_of_inactive_lanes_are_in_the_range(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c10_i32 = arith.constant 10 : i32
  %c5_i32 = arith.constant 5 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %first = pto.vmaxs %x, %c10_i32, %tail : !si32, i32, !b32 -> !si32
    %second = pto.vmaxs %first, %c5_i32, %all32 : !si32, i32, !b32 -> !si32
    pto.vsts %second, %q[%c0], %all32 : !si32, !ub_si32, !b32
  }
  return
}

// CHECK-LABEL: @sum_that_may_wrap(
// HAS-DAG: %again = pto.vmaxs
func.func @sum_that_may_wrap() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %c1_i32 = arith.constant 1 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %positive = pto.vmaxs %x, %c0_i32, %all32 : !si32, i32, !b32 -> !si32
    %sum = pto.vadds %positive, %c1_i32, %all32 : !si32, i32, !b32 -> !si32
    %again = pto.vmaxs %sum, %c0_i32, %all32 : !si32, i32, !b32 -> !si32
    pto.vsts %again, %q[%c0], %all32 : !si32, !ub_si32, !b32
  }
  return
}

// The magnitude of the lowest integer is negative.
// CHECK-LABEL: @magnitude_that_may_wrap(
// HAS-DAG: pto.vmaxs
func.func @magnitude_that_may_wrap() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %magnitude = pto.vabs %x, %all32 : !si32, !b32 -> !si32
    %positive = pto.vmaxs %magnitude, %c0_i32, %all32 : !si32, i32, !b32 -> !si32
    pto.vsts %positive, %q[%c0], %all32 : !si32, !ub_si32, !b32
  }
  return
}

// CHECK-LABEL: @shift_by_a_constant(
// GONE-NOT: pto.vmins
func.func @shift_by_a_constant() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c25_i16 = arith.constant 25 : i16
  %c127_i32 = arith.constant 127 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %top = pto.vshrs %x, %c25_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %clamped = pto.vmins %top, %c127_i32, %all32 : !ui32, i32, !b32 -> !ui32
    pto.vsts %clamped, %q[%c0], %all32 : !ui32, !ub_ui32, !b32
  }
  return
}

// CHECK-LABEL: @shift_that_keeps_the_sign(
// HAS-DAG: pto.vmaxs
func.func @shift_that_keeps_the_sign() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c25_i16 = arith.constant 25 : i16
  %c0_i32 = arith.constant 0 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %top = pto.vshrs %x, %c25_i16, %all32 : !si32, i16, !b32 -> !si32
    %positive = pto.vmaxs %top, %c0_i32, %all32 : !si32, i32, !b32 -> !si32
    pto.vsts %positive, %q[%c0], %all32 : !si32, !ub_si32, !b32
  }
  return
}

// CHECK-LABEL: @second_float_clamp(
// HAS-DAG: %first = pto.vmaxs
// GONE-NOT: %second
func.func @second_float_clamp() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c2_f32 = arith.constant 2.0 : f32
  %c1_f32 = arith.constant 1.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %first = pto.vmaxs %x, %c2_f32, %all32 : !f32, f32, !b32 -> !f32
    %second = pto.vmaxs %first, %c1_f32, %all32 : !f32, f32, !b32 -> !f32
    pto.vsts %second, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @clamp_between_the_two_zeros(
// HAS-DAG: %second = pto.vmaxs
// HAS-DAG: pto.vabs
func.func @clamp_between_the_two_zeros() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_f32 = arith.constant 0.0 : f32
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  %minus_zero = arith.constant -0.0 : f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %first = pto.vmaxs %x, %minus_zero, %all32 : !f32, f32, !b32 -> !f32
    %second = pto.vmaxs %first, %c0_f32, %all32 : !f32, f32, !b32 -> !f32
    %magnitude = pto.vabs %first, %all32 : !f32, !b32 -> !f32
    pto.vsts %second, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %magnitude, %q[%c64], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @clamp_by_what_may_be_nan(
// HAS-DAG: pto.vmax %high, %low
func.func @clamp_by_what_may_be_nan() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c2_f32 = arith.constant 2.0 : f32
  %c1_f32 = arith.constant 1.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %high = pto.vmaxs %x, %c2_f32, %all32 : !f32, f32, !b32 -> !f32
    %low = pto.vmins %y, %c1_f32, %all32 : !f32, f32, !b32 -> !f32
    %z = pto.vmax %high, %low, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @comparison_that_is_always_true(
// GONE-NOT: pto.{{vcmps|vsel}}
func.func @comparison_that_is_always_true() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c2_i32 = arith.constant 2 : i32
  %c1_i32 = arith.constant 1 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %high = pto.vmaxs %x, %c2_i32, %all32 : !si32, i32, !b32 -> !si32
    %above = pto.vcmps %high, %c1_i32, %all32, "gt" : !si32, i32, !b32 -> !b32
    %z = pto.vsel %high, %x, %above : !si32, !si32, !b32 -> !si32
    pto.vsts %z, %q[%c0], %all32 : !si32, !ub_si32, !b32
  }
  return
}

// CHECK-LABEL: @comparison_that_nan_makes_false(
// HAS-DAG: pto.vcmps
// HAS-DAG: pto.vsel
func.func @comparison_that_nan_makes_false() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c2_f32 = arith.constant 2.0 : f32
  %c1_f32 = arith.constant 1.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %high = pto.vmaxs %x, %c2_f32, %all32 : !f32, f32, !b32 -> !f32
    %above = pto.vcmps %high, %c1_f32, %all32, "gt" : !f32, f32, !b32 -> !b32
    %z = pto.vsel %high, %y, %above : !f32, !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @clamp_before_a_saturating_cast(
// HAS-DAG: pto.vcvt %x, {{.*}}sat = "SAT"
// GONE-NOT: pto.{{vmaxs|vmins}}
func.func @clamp_before_a_saturating_cast() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %c255_i32 = arith.constant 255 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %positive = pto.vmaxs %x, %c0_i32, %all32 : !si32, i32, !b32 -> !si32
    %clamped = pto.vmins %positive, %c255_i32, %all32 : !si32, i32, !b32 -> !si32
    %bytes = pto.vcvt %clamped, %all32 {part = "P0", sat = "SAT"} : !si32, !b32 -> !ui8
    pto.vsts %bytes, %q[%c0], %all32 {dist = "PK4_B32"} : !ui8, !ub_ui8, !b32
  }
  return
}

// CHECK-LABEL: @clamp_before_a_cast_after_set_ctrl(
// HAS-DAG: pto.vmaxs
// HAS-DAG: pto.vmins
func.func @clamp_before_a_cast_after_set_ctrl(%bits: i64) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %c255_i32 = arith.constant 255 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.set_ctrl %bits : i64
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %positive = pto.vmaxs %x, %c0_i32, %all32 : !si32, i32, !b32 -> !si32
    %clamped = pto.vmins %positive, %c255_i32, %all32 : !si32, i32, !b32 -> !si32
    %bytes = pto.vcvt %clamped, %all32 {part = "P0", sat = "SAT"} : !si32, !b32 -> !ui8
    pto.vsts %bytes, %q[%c0], %all32 {dist = "PK4_B32"} : !ui8, !ub_ui8, !b32
  }
  return
}

// CHECK-LABEL: @saturation_that_cannot_happen(
// HAS-DAG: pto.vmins
// GONE-NOT: sat = "SAT"
func.func @saturation_that_cannot_happen() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1_i32 = arith.constant 1 : i32
  %c100_i32 = arith.constant 100 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %positive = pto.vmaxs %x, %c1_i32, %all32 : !si32, i32, !b32 -> !si32
    %clamped = pto.vmins %positive, %c100_i32, %all32 : !si32, i32, !b32 -> !si32
    %bytes = pto.vcvt %clamped, %all32 {part = "P0", sat = "SAT"} : !si32, !b32 -> !ui8
    pto.vsts %bytes, %q[%c0], %all32 {dist = "PK4_B32"} : !ui8, !ub_ui8, !b32
  }
  return
}

// CHECK-LABEL: @saturation_of_negative_values(
// HAS-DAG: pto.vmins
// HAS-DAG: sat = "SAT"
func.func @saturation_of_negative_values() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c100_i32 = arith.constant 100 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %clamped = pto.vmins %x, %c100_i32, %all32 : !si32, i32, !b32 -> !si32
    %bytes = pto.vcvt %clamped, %all32 {part = "P0", sat = "SAT"} : !si32, !b32 -> !ui8
    pto.vsts %bytes, %q[%c0], %all32 {dist = "PK4_B32"} : !ui8, !ub_ui8, !b32
  }
  return
}

// The first value is below the clamp, and later ones are not.
// CHECK-LABEL: @range_of_a_carried_value(
// HAS-DAG: pto.vmins %sum
func.func @range_of_a_carried_value() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %c100_i32 = arith.constant 100 : i32
  %c70_i32 = arith.constant 70 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %zero = pto.vdup %c0_i32, %all32 : i32, !b32 -> !si32
    %r = scf.for %i = %c0 to %c256 step %c64 iter_args(%sum = %zero) -> (!si32) {
      %clamped = pto.vmins %sum, %c100_i32, %all32 : !si32, i32, !b32 -> !si32
      pto.vsts %clamped, %q[%i], %all32 : !si32, !ub_si32, !b32
      %more = pto.vadds %sum, %c70_i32, %all32 : !si32, i32, !b32 -> !si32
      scf.yield %more : !si32
    }
  }
  return
}
