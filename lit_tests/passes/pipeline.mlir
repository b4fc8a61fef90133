// RUN: ptoc-opt -O %s -o %t
// RUN: filecheck --check-prefixes=CHECK,HAS %s < %t
// RUN: filecheck --check-prefixes=CHECK,GONE %s < %t
// RUN: ptoc verify --trials 4 %s %t
// RUN: ptoc-opt -O %t | diff %t -

// What `-O` must leave alone, whichever of its passes sees it.

!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f16 = !pto.ptr<f16, ub>
!ub_f32 = !pto.ptr<f32, ub>
!ub_i32 = !pto.ptr<i32, ub>
!ub_ui32 = !pto.ptr<ui32, ub>
!ub_ui8 = !pto.ptr<ui8, ub>
!f16 = !pto.vreg<128xf16>
!f32 = !pto.vreg<64xf32>
!i32 = !pto.vreg<64xi32>
!ui32 = !pto.vreg<64xui32>
!ui8 = !pto.vreg<256xui8>

// CHECK-LABEL: @copies(
// HAS-DAG: pto.vmov %x
// HAS-DAG: pto.vmov %x
func.func @copies() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %a = pto.vmov %x, %all32 : !f32, !b32 -> !f32
    %b = pto.vmov %x, %all32 : !f32, !b32 -> !f32
    pto.vsts %a, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %b, %q[%c64], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @counter_plus_a_constant(
// HAS-DAG: pto.vci %c0_i32
// HAS-DAG: pto.vadds {{.*}}%c5_i32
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

// CHECK-LABEL: @rounding(
// HAS-DAG: pto.vmul
// HAS-DAG: pto.vadd
// GONE-NOT: pto.{{vmula|vmadd|vaxpy}}
func.func @rounding() attributes {pto.kernel} {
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
    %product = pto.vmul %x, %y, %all32 : !f32, !f32, !b32 -> !f32
    %sum = pto.vadd %product, %x, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Without the select, `ptoas` would make one reduction of the two, which rounds differently.
// CHECK-LABEL: @select_between_two_sums(
// GONE-NOT: pto.vadd %{{a, %b|b, %a}}
func.func @select_between_two_sums() attributes {pto.kernel} {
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
    %a = pto.vcadd %x, %all32 : !f32, !b32 -> !f32
    %b = pto.vcadd %y, %all32 : !f32, !b32 -> !f32
    %chosen = pto.vsel %a, %b, %all32 : !f32, !f32, !b32 -> !f32
    %sum = pto.vadd %chosen, %b, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// `ptoas` turns ODD into EVEN straight after a broadcasting load, so a view stands between.
// CHECK-LABEL: @broadcast_of_a_pair(
// HAS-DAG: BRC_B32{{.*}}64x{{.*}}32>
// HAS-DAG: pto.vbitcast
func.func @broadcast_of_a_pair() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub_f16 -> !f16
    %pairs = pto.vbitcast %x : !f16 -> !ui32
    %first = pto.vdup %pairs, %all32 {position = "LOWEST"} : !ui32, !b32 -> !ui32
    %halves = pto.vbitcast %first : !ui32 -> !f16
    %y = pto.vcvt %halves, %all16 {part = "ODD"} : !f16, !b16 -> !f32
    pto.vsts %y, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @stores_that_ignore_a_false_mask(
// HAS-DAG: 1PT_B32
// HAS-DAG: pto.vstsx2
func.func @stores_that_ignore_a_false_mask() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %none = pto.pset_b32 "PAT_ALLF" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c512] : !ub_f32 -> !f32
    pto.vsts %x, %q[%c1], %none {dist = "1PT_B32"} : !f32, !ub_f32, !b32
    pto.vstsx2 %x, %y, %q[%c512], "INTLV_B32", %none : !f32, !f32, !ub_f32, index, !b32
  }
  return
}

// CHECK-LABEL: @loop_that_never_runs(
// HAS-DAG: pto.vabs
func.func @loop_that_never_runs() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %first = pto.vabs %x, %all32 : !f32, !b32 -> !f32
    %r = scf.for %i = %c64 to %c64 step %c64 iter_args(%a = %first) -> (!f32) {
      %y = pto.vlds %p[%i] : !ub_f32 -> !f32
      scf.yield %y : !f32
    }
    pto.vsts %r, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// The range frees the cast of its saturation, and only then is it a view that a store can pack.
// CHECK-LABEL: @each_pass_feeds_the_next(
// HAS-DAG: PK4_B32
// GONE-NOT: pto.{{vcvt|vdintlv|vor|vpack}}
func.func @each_pass_feeds_the_next() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c24_i16 = arith.constant 24 : i16
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %x = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %top = pto.vshrs %x, %c24_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %even, %odd = pto.vdintlv %top, %top : !ui32, !ui32 -> !ui32, !ui32
    %in0, %in2 = pto.vdintlv %even, %even : !ui32, !ui32 -> !ui32, !ui32
    %in1, %in3 = pto.vdintlv %odd, %odd : !ui32, !ui32 -> !ui32, !ui32
    %part0 = pto.vcvt %in0, %all32 {part = "P0", sat = "SAT"} : !ui32, !b32 -> !ui8
    %part1 = pto.vcvt %in1, %all32 {part = "P1", sat = "SAT"} : !ui32, !b32 -> !ui8
    %part2 = pto.vcvt %in2, %all32 {part = "P2", sat = "SAT"} : !ui32, !b32 -> !ui8
    %part3 = pto.vcvt %in3, %all32 {part = "P3", sat = "SAT"} : !ui32, !b32 -> !ui8
    %or1 = pto.vor %part0, %part1, %all8 : !ui8, !ui8, !b8 -> !ui8
    %or2 = pto.vor %or1, %part2, %all8 : !ui8, !ui8, !b8 -> !ui8
    %bytes = pto.vor %or2, %part3, %all8 : !ui8, !ui8, !b8 -> !ui8
    pto.vsts %bytes, %q[%c0], %first : !ui8, !ub_ui8, !b8
  }
  return
}
