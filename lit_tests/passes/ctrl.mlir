// RUN: ptoc-opt -O --verify %s | filecheck %s

!ub = !pto.ptr<f16, ub>
!f16 = !pto.vreg<128xf16>
!b16 = !pto.mask<b16>

// `ptoas` cleared bit 60 for the cast, and the exponential could tell.
// CHECK-LABEL: @last_cast_goes(
// CHECK-NEXT: %[[OLD:.*]] = pto.get_ctrl
// CHECK-NEXT: %[[BIT:.*]] = arith.constant 60
// CHECK-NEXT: %[[NEW:.*]] = pto.sbitset0 %[[OLD]], %[[BIT]]
// CHECK-NEXT: pto.set_ctrl %[[NEW]]
// CHECK-NOT: pto.vcvt
func.func @last_cast_goes(%p: !ub) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  pto.vecscope {
    %all = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub -> !f16
    %unused = pto.vcvt %x, %all {rnd = "R", sat = "SAT"} : !f16, !b16 -> !pto.vreg<128xsi16>
    %y = pto.vexp %x, %all : !f16, !b16 -> !f16
    pto.vsts %y, %p[%c0], %all : !f16, !ub, !b16
  }
  return
}

// `ptoas` clears nothing in a function that is no kernel.
// CHECK-LABEL: @last_cast_of_a_helper(
// CHECK-NOT: ctrl
func.func @last_cast_of_a_helper(%p: !ub) {
  %c0 = arith.constant 0 : index
  pto.vecscope {
    %all = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub -> !f16
    %unused = pto.vcvt %x, %all {rnd = "R", sat = "SAT"} : !f16, !b16 -> !pto.vreg<128xsi16>
    %y = pto.vexp %x, %all : !f16, !b16 -> !f16
    pto.vsts %y, %p[%c0], %all : !f16, !ub, !b16
  }
  return
}

// The second product may saturate, and so is not idle.
// CHECK-LABEL: @before_and_after_a_change(
// CHECK-NOT: pto.vmuls
// CHECK: pto.set_ctrl
// CHECK: pto.vmuls
func.func @before_and_after_a_change(%p: !ub, %word: i64) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f16
  pto.vecscope {
    %all = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub -> !f16
    %y = pto.vmuls %x, %one, %all : !f16, f16, !b16 -> !f16
    pto.vsts %y, %p[%c128], %all : !f16, !ub, !b16
  }
  pto.set_ctrl %word : i64
  pto.vecscope {
    %all = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c128] : !ub -> !f16
    %y = pto.vmuls %x, %one, %all : !f16, f16, !b16 -> !f16
    pto.vsts %y, %p[%c0], %all : !f16, !ub, !b16
  }
  return
}
