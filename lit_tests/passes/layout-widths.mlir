// RUN: ptoc-opt --layout --verify %s -o %t
// RUN: filecheck --check-prefixes=CHECK,HAS %s < %t
// RUN: filecheck --check-prefixes=CHECK,GONE %s < %t

// Casts, the narrow side of a cast, half-empty registers and trees of reductions.

!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_bf16 = !pto.ptr<bf16, ub>
!ub_f16 = !pto.ptr<f16, ub>
!ub_f32 = !pto.ptr<f32, ub>
!ub_si16 = !pto.ptr<si16, ub>
!ub_si32 = !pto.ptr<si32, ub>
!ub_ui16 = !pto.ptr<ui16, ub>
!ub_ui32 = !pto.ptr<ui32, ub>
!bf16 = !pto.vreg<128xbf16>
!f16 = !pto.vreg<128xf16>
!f32 = !pto.vreg<64xf32>
!si16 = !pto.vreg<128xsi16>
!si32 = !pto.vreg<64xsi32>
!ui16 = !pto.vreg<128xui16>
!ui32 = !pto.vreg<64xui32>
!ui8 = !pto.vreg<256xui8>

// CHECK-LABEL: @wrapping_cast_is_a_view(
// HAS-DAG: pto.vbitcast
// GONE-NOT: pto.vcvt
func.func @wrapping_cast_is_a_view() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %halves = pto.vcvt %x, %all32 {part = "EVEN", sat = "NOSAT"} : !ui32, !b32 -> !ui16
    pto.vsts %halves, %q[%c0], %all32 {dist = "PK_B32"} : !ui16, !ub_ui16, !b32
  }
  return
}

// CHECK-LABEL: @wrapping_cast_whose_gaps_are_stored(
// HAS-DAG: pto.vcvt
func.func @wrapping_cast_whose_gaps_are_stored() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %halves = pto.vcvt %x, %all32 {part = "EVEN", sat = "NOSAT"} : !ui32, !b32 -> !ui16
    pto.vsts %halves, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// CHECK-LABEL: @saturating_cast(
// HAS-DAG: pto.vcvt
func.func @saturating_cast() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %halves = pto.vcvt %x, %all32 {part = "EVEN", sat = "SAT"} : !ui32, !b32 -> !ui16
    pto.vsts %halves, %q[%c0], %all32 {dist = "PK_B32"} : !ui16, !ub_ui16, !b32
  }
  return
}

// CHECK-LABEL: @widening_of_zero_gaps(
// GONE-NOT: pto.vcvt
func.func @widening_of_zero_gaps() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] {dist = "UNPK_B16"} : !ub_ui16 -> !ui16
    %words = pto.vcvt %x, %all16 {part = "EVEN"} : !ui16, !b16 -> !ui32
    pto.vsts %words, %q[%c0], %all32 : !ui32, !ub_ui32, !b32
  }
  return
}

// CHECK-LABEL: @widening_that_keeps_the_sign(
// HAS-DAG: pto.vcvt
func.func @widening_that_keeps_the_sign() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] {dist = "UNPK_B16"} : !ub_si16 -> !si16
    %words = pto.vcvt %x, %all16 {part = "EVEN"} : !si16, !b16 -> !si32
    pto.vsts %words, %q[%c0], %all32 : !si32, !ub_si32, !b32
  }
  return
}

// CHECK-LABEL: @greatest_magnitude(
// HAS-DAG: pto.vabs %x
// HAS-DAG: pto.vcmax {{.*}}xf16>
// GONE-NOT: pto.vabs {{.*}}xf32>
func.func @greatest_magnitude() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %kept = pto.pset_b32 "PAT_VL1" : !b32
    %x = pto.vlds %p[%c0] : !ub_f16 -> !f16
    %even = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %odd = pto.vcvt %x, %all16 {part = "ODD"} : !f16, !b16 -> !f32
    %a = pto.vabs %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vabs %odd, %all32 : !f32, !b32 -> !f32
    %both = pto.vmax %a, %b, %all32 : !f32, !f32, !b32 -> !f32
    %r = pto.vcmax %both, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @greatest_magnitude_of_each_group(
// HAS-DAG: pto.vabs %x
// GONE-NOT: pto.vabs {{.*}}xf32>
func.func @greatest_magnitude_of_each_group() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %kept = pto.pset_b32 "PAT_VL8" : !b32
    %x = pto.vlds %p[%c0] : !ub_f16 -> !f16
    %even = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %odd = pto.vcvt %x, %all16 {part = "ODD"} : !f16, !b16 -> !f32
    %a = pto.vabs %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vabs %odd, %all32 : !f32, !b32 -> !f32
    %both = pto.vmax %a, %b, %all32 : !f32, !f32, !b32 -> !f32
    %r = pto.vcgmax %both, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// bf16 has no `vabs`, but its magnitudes are in order as integers.
// CHECK-LABEL: @greatest_magnitude_of_bf16(
// HAS-DAG: pto.vcmax {{.*}}xui16>
// GONE-NOT: pto.vabs
func.func @greatest_magnitude_of_bf16() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_bf16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %kept = pto.pset_b32 "PAT_VL1" : !b32
    %x = pto.vlds %p[%c0] : !ub_bf16 -> !bf16
    %even = pto.vcvt %x, %all16 {part = "EVEN"} : !bf16, !b16 -> !f32
    %odd = pto.vcvt %x, %all16 {part = "ODD"} : !bf16, !b16 -> !f32
    %a = pto.vabs %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vabs %odd, %all32 : !f32, !b32 -> !f32
    %both = pto.vmax %a, %b, %all32 : !f32, !f32, !b32 -> !f32
    %r = pto.vcmax %both, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @greatest_magnitude_and_its_index(
// HAS-DAG: pto.vcmax {{.*}}xf32>
func.func @greatest_magnitude_and_its_index() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %kept = pto.pset_b32 "PAT_VL2" : !b32
    %x = pto.vlds %p[%c0] : !ub_f16 -> !f16
    %even = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %odd = pto.vcvt %x, %all16 {part = "ODD"} : !f16, !b16 -> !f32
    %a = pto.vabs %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vabs %odd, %all32 : !f32, !b32 -> !f32
    %both = pto.vmax %a, %b, %all32 : !f32, !f32, !b32 -> !f32
    %r = pto.vcmax %both, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @sum_of_magnitudes(
// HAS-DAG: pto.vadd {{.*}}xf32>
// HAS-DAG: pto.vcadd {{.*}}xf32>
func.func @sum_of_magnitudes() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %kept = pto.pset_b32 "PAT_VL1" : !b32
    %x = pto.vlds %p[%c0] : !ub_f16 -> !f16
    %even = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %odd = pto.vcvt %x, %all16 {part = "ODD"} : !f16, !b16 -> !f32
    %a = pto.vabs %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vabs %odd, %all32 : !f32, !b32 -> !f32
    %both = pto.vadd %a, %b, %all32 : !f32, !f32, !b32 -> !f32
    %r = pto.vcadd %both, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @greatest_of_the_lesser_magnitudes(
// HAS-DAG: pto.vmin {{.*}}xf32>
// HAS-DAG: pto.vcmax {{.*}}xf32>
func.func @greatest_of_the_lesser_magnitudes() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %kept = pto.pset_b32 "PAT_VL1" : !b32
    %x = pto.vlds %p[%c0] : !ub_f16 -> !f16
    %even = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %odd = pto.vcvt %x, %all16 {part = "ODD"} : !f16, !b16 -> !f32
    %a = pto.vabs %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vabs %odd, %all32 : !f32, !b32 -> !f32
    %both = pto.vmin %a, %b, %all32 : !f32, !f32, !b32 -> !f32
    %r = pto.vcmax %both, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @magnitudes_with_a_second_user(
// HAS-DAG: pto.vabs %even
// HAS-DAG: pto.vabs %odd
// GONE-NOT: pto.vabs %x
func.func @magnitudes_with_a_second_user() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c1024 = arith.constant 1024 : index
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
    %a = pto.vabs %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vabs %odd, %all32 : !f32, !b32 -> !f32
    %both = pto.vmax %a, %b, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %both, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %a, %q[%c512], %all32 : !f32, !ub_f32, !b32
    pto.vsts %b, %q[%c1024], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @histograms_of_four_iterations_share_a_register(
// HAS-DAG: pto.vldsx2
// GONE-NOT: PAT_M4
func.func @histograms_of_four_iterations_share_a_register() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c64 = arith.constant 64 : index
  %c0_i32 = arith.constant 0 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  pto.vecscope {
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %fourth = pto.pset_b8 "PAT_M4" : !b8
    %bins = pto.vlds %q[%c0] : !ub_ui16 -> !ui16
    %r = scf.for %i = %c0 to %c1024 step %c64 iter_args(%so_far = %bins) -> (!ui16) {
      %x = pto.vlds %p[%i] : !ub_si32 -> !si32
      %bytes = pto.vbitcast %x : !si32 -> !ui8
      %more = pto.dhistv2 %so_far, %bytes, %fourth, %c0_i32 : !ui16, !ui8, !b8, i32 -> !ui16
      scf.yield %more : !ui16
    }
    pto.vsts %r, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// CHECK-LABEL: @histogram_whose_running_totals_are_stored(
// HAS-DAG: pto.dhistv2 %so_far, %bytes, %fourth
// GONE-NOT: pto.vldsx2
func.func @histogram_whose_running_totals_are_stored() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c64 = arith.constant 64 : index
  %c0_i32 = arith.constant 0 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  pto.vecscope {
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %fourth = pto.pset_b8 "PAT_M4" : !b8
    %bins = pto.vlds %q[%c0] : !ub_ui16 -> !ui16
    %r = scf.for %i = %c0 to %c1024 step %c64 iter_args(%so_far = %bins) -> (!ui16) {
      %x = pto.vlds %p[%i] : !ub_si32 -> !si32
      %bytes = pto.vbitcast %x : !si32 -> !ui8
      %more = pto.dhistv2 %so_far, %bytes, %fourth, %c0_i32 : !ui16, !ui8, !b8, i32 -> !ui16
      pto.vsts %more, %q[%i], %all16 : !ui16, !ub_ui16, !b16
      scf.yield %more : !ui16
    }
  }
  return
}

// CHECK-LABEL: @histograms_of_other_bins(
// HAS-DAG: pto.dhistv2 {{.*}}%c0_i32
// HAS-DAG: pto.dhistv2 {{.*}}%c1_i32
func.func @histograms_of_other_bins() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c0_i32 = arith.constant 0 : i32
  %c1_i32 = arith.constant 1 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  pto.vecscope {
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %fourth = pto.pset_b8 "PAT_M4" : !b8
    %bins = pto.vlds %q[%c0] : !ub_ui16 -> !ui16
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %y = pto.vlds %p[%c64] : !ub_si32 -> !si32
    %a = pto.vbitcast %x : !si32 -> !ui8
    %b = pto.vbitcast %y : !si32 -> !ui8
    %some = pto.dhistv2 %bins, %a, %fourth, %c0_i32 : !ui16, !ui8, !b8, i32 -> !ui16
    %more = pto.dhistv2 %some, %b, %fourth, %c1_i32 : !ui16, !ui8, !b8, i32 -> !ui16
    pto.vsts %more, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// CHECK-LABEL: @half_stores_of_two_iterations(
// HAS-DAG: pto.vldsx2
// GONE-NOT: PK_B32
func.func @half_stores_of_two_iterations() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c2048 = arith.constant 2048 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c2048 step %c64 {
      %x = pto.vlds %p[%i] : !ub_ui32 -> !ui32
      %halves = pto.vbitcast %x : !ui32 -> !ui16
      pto.vsts %halves, %q[%i], %all32 {dist = "PK_B32"} : !ui16, !ub_ui16, !b32
    }
  }
  return
}

// CHECK-LABEL: @half_stores_with_gaps_between(
// HAS-DAG: PK_B32
// GONE-NOT: pto.vldsx2
func.func @half_stores_with_gaps_between() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c2048 = arith.constant 2048 : index
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c2048 step %c128 {
      %x = pto.vlds %p[%i] : !ub_ui32 -> !ui32
      %halves = pto.vbitcast %x : !ui32 -> !ui16
      pto.vsts %halves, %q[%i], %all32 {dist = "PK_B32"} : !ui16, !ub_ui16, !b32
    }
  }
  return
}

// CHECK-LABEL: @reductions_of_which_one_is_stored(
// HAS-DAG: pto.vcadd %x
// GONE-NOT: pto.{{vcadd %y|vintlv}}
func.func @reductions_of_which_one_is_stored() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %kept = pto.pset_b32 "PAT_VL1" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %a = pto.vcadd %x, %all32 : !f32, !b32 -> !f32
    %b = pto.vcadd %y, %all32 : !f32, !b32 -> !f32
    %low, %high = pto.vintlv %a, %b : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @reductions_of_which_both_are_stored(
// HAS-DAG: pto.vcadd %x
// HAS-DAG: pto.vcadd %y
func.func @reductions_of_which_both_are_stored() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %kept = pto.pset_b32 "PAT_VL2" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %a = pto.vcadd %x, %all32 : !f32, !b32 -> !f32
    %b = pto.vcadd %y, %all32 : !f32, !b32 -> !f32
    %low, %high = pto.vintlv %a, %b : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %kept : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @greatest_magnitude_of_two_half_loads(
// HAS-DAG: pto.vcmax {{.*}}xf16>
// GONE-NOT: UNPK_B16
func.func @greatest_magnitude_of_two_half_loads() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] {dist = "UNPK_B16"} : !ub_f16 -> !f16
    %y = pto.vlds %p[%c64] {dist = "UNPK_B16"} : !ub_f16 -> !f16
    %a = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %b = pto.vcvt %y, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %c = pto.vabs %a, %all32 : !f32, !b32 -> !f32
    %d = pto.vabs %b, %all32 : !f32, !b32 -> !f32
    %m = pto.vmax %c, %d, %all32 : !f32, !f32, !b32 -> !f32
    %r = pto.vcmax %m, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %all32 {dist = "1PT_B32"} : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @half_loads_with_a_gap(
// HAS-DAG: UNPK_B16
// HAS-DAG: UNPK_B16
func.func @half_loads_with_a_gap() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] {dist = "UNPK_B16"} : !ub_f16 -> !f16
    %y = pto.vlds %p[%c128] {dist = "UNPK_B16"} : !ub_f16 -> !f16
    %a = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %b = pto.vcvt %y, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %c = pto.vabs %a, %all32 : !f32, !b32 -> !f32
    %d = pto.vabs %b, %all32 : !f32, !b32 -> !f32
    %m = pto.vmax %c, %d, %all32 : !f32, !f32, !b32 -> !f32
    %r = pto.vcmax %m, %all32 : !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %all32 {dist = "1PT_B32"} : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @a_second_reduction(
// CHECK: pto.vcgmax
// CHECK-NOT: pto.vcgmax
// CHECK: return
func.func @a_second_reduction() attributes {pto.kernel} {
  %c0_i64 = arith.constant 0 : i64
  %c16384_i64 = arith.constant 16384 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %c0 = arith.constant 0 : index
  %c4096 = arith.constant 4096 : index
  %c128 = arith.constant 128 : index
  %p = pto.castptr %c0_i64 : i64 -> !ub_f16
  %q = pto.castptr %c16384_i64 : i64 -> !ub_f16
  %s = pto.castptr %c32768_i64 : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %lanes = pto.pset_b16 "PAT_ALL" : !b16
    scf.for %i = %c0 to %c4096 step %c128 {
      %x = pto.vlds %p[%i] : !ub_f16 -> !f16
      %narrow = pto.vcgmax %x, %lanes : !f16, !b16 -> !f16
      pto.vsts %narrow, %q[%i], %all16 : !f16, !ub_f16, !b16
      %even = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
      %odd = pto.vcvt %x, %all16 {part = "ODD"} : !f16, !b16 -> !f32
      %pairs = pto.vmax %even, %odd, %all32 : !f32, !f32, !b32 -> !f32
      %wide = pto.vcgmax %pairs, %all32 : !f32, !b32 -> !f32
      pto.vsts %wide, %s[%i], %all32 : !f32, !ub_f32, !b32
    }
  }
  return
}

// CHECK-LABEL: @a_second_reduction_of_other_lanes(
// CHECK-COUNT-2: pto.vcgmax
func.func @a_second_reduction_of_other_lanes() attributes {pto.kernel} {
  %c0_i64 = arith.constant 0 : i64
  %c16384_i64 = arith.constant 16384 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %c0 = arith.constant 0 : index
  %c4096 = arith.constant 4096 : index
  %c128 = arith.constant 128 : index
  %p = pto.castptr %c0_i64 : i64 -> !ub_f16
  %q = pto.castptr %c16384_i64 : i64 -> !ub_f16
  %s = pto.castptr %c32768_i64 : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %lanes = pto.pset_b16 "PAT_VL64" : !b16
    scf.for %i = %c0 to %c4096 step %c128 {
      %x = pto.vlds %p[%i] : !ub_f16 -> !f16
      %narrow = pto.vcgmax %x, %lanes : !f16, !b16 -> !f16
      pto.vsts %narrow, %q[%i], %all16 : !f16, !ub_f16, !b16
      %even = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
      %odd = pto.vcvt %x, %all16 {part = "ODD"} : !f16, !b16 -> !f32
      %pairs = pto.vmax %even, %odd, %all32 : !f32, !f32, !b32 -> !f32
      %wide = pto.vcgmax %pairs, %all32 : !f32, !b32 -> !f32
      pto.vsts %wide, %s[%i], %all32 : !f32, !ub_f32, !b32
    }
  }
  return
}
