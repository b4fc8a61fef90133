// RUN: ptoc-opt --peephole --rules %S/Inputs/own.rules --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// CHECK-LABEL: @own_rule(
func.func @own_rule(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vadd %x, %x, %tail
    %y = pto.vmuls %x, %two, %tail : !f32, f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @another_constant(
func.func @another_constant(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %three = arith.constant 3.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vmuls %x, %three
    %y = pto.vmuls %x, %three, %tail : !f32, f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}
