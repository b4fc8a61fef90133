// RUN: ptoc-opt --print-masks %s -o %t 2>&1 | filecheck --match-full-lines %s

!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f32 = !pto.ptr<f32, ub>
!f32 = !pto.vreg<64xf32>

// `PAT_H` and `PAT_Q` are the lowest lanes. Lane i of a b32 mask is bit 4i.
// CHECK-LABEL: masks of @patterns
// CHECK-NEXT: %all32: true 0-252/4
// CHECK-NEXT: %none: true none
// CHECK-NEXT: %first: true 0-63
// CHECK-NEXT: %half: true 0-127
// CHECK-NEXT: %quarter: true 0-60/4
// CHECK-NEXT: %fourth: true 0-252/4
// CHECK-NEXT: %view: true 0-252/4
// CHECK-NEXT: %low: true 0-126/2
// CHECK-NEXT: %high: true none
// CHECK-NEXT: %rest: true 64-127
func.func @patterns() attributes {pto.kernel} {
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %none = pto.pset_b8 "PAT_ALLF" : !b8
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %half = pto.pset_b8 "PAT_H" : !b8
    %quarter = pto.pset_b32 "PAT_Q" : !b32
    %fourth = pto.pset_b8 "PAT_M4" : !b8
    %view = pto.pbitcast %all32 : !b32 -> !b8
    %low, %high = pto.pintlv_b8 %first, %none : !b8, !b8 -> !b8, !b8
    %rest = pto.pnot %first, %half : !b8, !b8 -> !b8
  }
  return
}

// CHECK-LABEL: masks of @tails
// CHECK-NEXT: %all8: true all
// CHECK-NEXT: %first: true 0-63
// CHECK-NEXT: %five: true 0-4
// CHECK-NEXT: %tail: true none; unknown all
// CHECK-NEXT: %both: true none; unknown 0-63
// CHECK-NEXT: %either: true 0-63; unknown 64-255
// CHECK-NEXT: %bounded: true 0-7; unknown 8-19
func.func @tails(%n: i32) attributes {pto.kernel} {
  %c5_i32 = arith.constant 5 : i32
  %c8_i32 = arith.constant 8 : i32
  %c21_i32 = arith.constant 21 : i32
  %c4_i32 = arith.constant 4 : i32
  pto.vecscope {
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %five, %nothing = pto.plt_b8 %c5_i32 : i32 -> !b8, i32
    %tail, %left = pto.plt_b8 %n : i32 -> !b8, i32
    %both = pto.pand %tail, %first, %all8 : !b8, !b8, !b8 -> !b8
    %either = pto.por %tail, %first, %all8 : !b8, !b8, !b8 -> !b8
    scf.for %i = %c8_i32 to %c21_i32 step %c4_i32 : i32 {
      %bounded, %more = pto.plt_b8 %i : i32 -> !b8, i32
    }
  }
  return
}

// CHECK-LABEL: masks of @comparison
// CHECK-NEXT: %two: true 0,4
// CHECK-NEXT: %positive: true none; unknown 0,4
func.func @comparison() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_f32 = arith.constant 0.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %two = pto.pset_b32 "PAT_VL2" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %positive = pto.vcmps %x, %c0_f32, %two, "gt" : !f32, f32, !b32 -> !b32
  }
  return
}

// CHECK-LABEL: masks of @control_flow
// CHECK-NEXT: %all8: true all
// CHECK-NEXT: %two: true 0-1
// CHECK-NEXT: %eight: true 0-7
// CHECK-NEXT: %joined: true 0-1; unknown 2-7
// CHECK-NEXT: %last: true 0-1; unknown 2-7
// CHECK-NEXT: %carried: true 0-1; unknown 2-7
// CHECK-NEXT: %doubled: true 0-3; unknown 4-15
// CHECK-NEXT: %high: true none
// CHECK-NEXT: %limited: true 0-3; unknown 4-7
func.func @control_flow(%flag: i1, %n: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  pto.vecscope {
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %two = pto.pset_b8 "PAT_VL2" : !b8
    %eight = pto.pset_b8 "PAT_VL8" : !b8
    %joined = scf.if %flag -> (!b8) {
      scf.yield %two : !b8
    } else {
      scf.yield %eight : !b8
    }
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%carried = %two) -> (!b8) {
      %doubled, %high = pto.pintlv_b8 %carried, %carried : !b8, !b8 -> !b8, !b8
      %limited = pto.pand %doubled, %eight, %all8 : !b8, !b8, !b8 -> !b8
      scf.yield %limited : !b8
    }
  }
  return
}

// CHECK-LABEL: masks of @unknown_op
// CHECK-NEXT: %any: true none; unknown all
func.func @unknown_op() attributes {pto.kernel} {
  pto.vecscope {
    %any = "acme.mask"() : () -> !b32
  }
  return
}
