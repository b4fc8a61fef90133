// RUN: ptoc-opt --scope-cse --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// CHECK-LABEL: @equal_expressions(
func.func @equal_expressions() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %y = pto.vlds %p[%c64] : !ub -> !f32
    // CHECK: pto.vsub %y, %x
    // CHECK-NEXT: pto.vmul %sum, %sum
    %sum = pto.vadd %x, %y, %all : !f32, !f32, !b32 -> !f32
    %swapped = pto.vadd %y, %x, %all : !f32, !f32, !b32 -> !f32
    %one_way = pto.vsub %x, %y, %all : !f32, !f32, !b32 -> !f32
    %other_way = pto.vsub %y, %x, %all : !f32, !f32, !b32 -> !f32
    %square = pto.vmul %sum, %swapped, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %square, %q[%c0], %all : !f32, !ub, !b32
    pto.vsts %one_way, %q[%c64], %all : !f32, !ub, !b32
    pto.vsts %other_way, %q[%c128], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @address_in_both_branches(
func.func @address_in_both_branches(%k: index, %flag: i1) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c128 = arith.constant 128 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: arith.muli
    // CHECK-NEXT: arith.addi
    // CHECK-NEXT: scf.if
    // CHECK-NOT: arith.
    scf.if %flag {
      %row = arith.muli %k, %c128 : index
      %at = arith.addi %row, %c64 : index
      pto.vsts %x, %q[%at], %all : !f32, !ub, !b32
    } else {
      %row = arith.muli %k, %c128 : index
      %at = arith.addi %row, %c64 : index
      pto.vsts %x, %t[%at], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @value_of_one_branch_is_not_reused_after_it(
func.func @value_of_one_branch_is_not_reused_after_it(%flag: i1) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK-COUNT-2: pto.vabs
    scf.if %flag {
      %inside = pto.vabs %x, %all : !f32, !b32 -> !f32
      pto.vsts %inside, %q[%c0], %all : !f32, !ub, !b32
    }
    %after = pto.vabs %x, %all : !f32, !b32 -> !f32
    pto.vsts %after, %t[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @two_vecscopes(
func.func @two_vecscopes() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    // CHECK-COUNT-2: pto.pset_b32 "PAT_ALL"
  }
  pto.vecscope {
    %every = pto.pset_b32 "PAT_ALL" : !b32
    %y = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %y, %t[%c0], %every : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @copies_stay(
func.func @copies_stay() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK-COUNT-2: pto.vmov
    %a = pto.vmov %x : !f32 -> !f32
    %b = pto.vmov %x : !f32 -> !f32
    pto.vsts %a, %q[%c0], %all : !f32, !ub, !b32
    pto.vsts %b, %q[%c64], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// Keeping all eight masks would take one predicate register too many.
// CHECK-LABEL: @as_many_as_fit(
func.func @as_many_as_fit() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c192 = arith.constant 192 : index
  %c256 = arith.constant 256 : index
  %c320 = arith.constant 320 : index
  %c384 = arith.constant 384 : index
  %c448 = arith.constant 448 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %m0 = pto.pset_b32 "PAT_VL1" : !b32
    pto.vsts %x, %q[%c0], %m0 : !f32, !ub, !b32
    %m1 = pto.pset_b32 "PAT_VL2" : !b32
    pto.vsts %x, %q[%c64], %m1 : !f32, !ub, !b32
    %m2 = pto.pset_b32 "PAT_VL3" : !b32
    pto.vsts %x, %q[%c128], %m2 : !f32, !ub, !b32
    %m3 = pto.pset_b32 "PAT_VL4" : !b32
    pto.vsts %x, %q[%c192], %m3 : !f32, !ub, !b32
    %m4 = pto.pset_b32 "PAT_VL8" : !b32
    pto.vsts %x, %q[%c256], %m4 : !f32, !ub, !b32
    %m5 = pto.pset_b32 "PAT_VL16" : !b32
    pto.vsts %x, %q[%c320], %m5 : !f32, !ub, !b32
    %m6 = pto.pset_b32 "PAT_VL32" : !b32
    pto.vsts %x, %q[%c384], %m6 : !f32, !ub, !b32
    %m7 = pto.pset_b32 "PAT_M3" : !b32
    pto.vsts %x, %q[%c448], %m7 : !f32, !ub, !b32
    // CHECK-NOT: %again{{[0-5]}}
    // CHECK: %again6 = pto.pset_b32
    // CHECK-NOT: pto.pset
    %again0 = pto.pset_b32 "PAT_VL1" : !b32
    pto.vsts %x, %t[%c0], %again0 : !f32, !ub, !b32
    %again1 = pto.pset_b32 "PAT_VL2" : !b32
    pto.vsts %x, %t[%c64], %again1 : !f32, !ub, !b32
    %again2 = pto.pset_b32 "PAT_VL3" : !b32
    pto.vsts %x, %t[%c128], %again2 : !f32, !ub, !b32
    %again3 = pto.pset_b32 "PAT_VL4" : !b32
    pto.vsts %x, %t[%c192], %again3 : !f32, !ub, !b32
    %again4 = pto.pset_b32 "PAT_VL8" : !b32
    pto.vsts %x, %t[%c256], %again4 : !f32, !ub, !b32
    %again5 = pto.pset_b32 "PAT_VL16" : !b32
    pto.vsts %x, %t[%c320], %again5 : !f32, !ub, !b32
    %again6 = pto.pset_b32 "PAT_VL32" : !b32
    pto.vsts %x, %t[%c384], %again6 : !f32, !ub, !b32
    %again7 = pto.pset_b32 "PAT_M3" : !b32
    pto.vsts %x, %t[%c448], %again7 : !f32, !ub, !b32
  }
  // CHECK: return
  return
}
