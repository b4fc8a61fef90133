// RUN: ptoc-opt --peephole --fast-math --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// CHECK-LABEL: @multiply_add(
func.func @multiply_add(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %y = pto.vlds %p[%c64] : !ub -> !f32
    %z = pto.vlds %p[%c128] : !ub -> !f32
    // CHECK: pto.vmula %z, %x, %y, %tail
    %m = pto.vmul %x, %y, %tail : !f32, !f32, !b32 -> !f32
    %r = pto.vadd %z, %m, %tail : !f32, !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %tail : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// `vmula` need not zero its inactive lanes.
// CHECK-LABEL: @inactive_lanes_are_stored(
func.func @inactive_lanes_are_stored(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %y = pto.vlds %p[%c64] : !ub -> !f32
    // CHECK-NOT: pto.vmula
    %m = pto.vmul %x, %y, %tail : !f32, !f32, !b32 -> !f32
    %r = pto.vadd %x, %m, %tail : !f32, !f32, !b32 -> !f32
    pto.vsts %r, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @constant_divisor(
func.func @constant_divisor() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %three = arith.constant 3.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: arith.constant 0.333333343
    // CHECK: pto.vmuls %x
    %threes = pto.vdup %three, %all : f32, !b32 -> !f32
    %y = pto.vdiv %x, %threes, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @invariant_divisor(
func.func @invariant_divisor() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %d = pto.vlds %t[%c0] : !ub -> !f32
    // CHECK: %[[R:.*]] = pto.vdiv %{{.*}}, %d
    // CHECK: pto.vmul %x, %[[R]]
    scf.for %i = %c0 to %c256 step %c64 {
      %x = pto.vlds %p[%i] : !ub -> !f32
      %y = pto.vdiv %x, %d, %all : !f32, !f32, !b32 -> !f32
      pto.vsts %y, %q[%i], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// A reciprocal that serves one division is one op more.
// CHECK-LABEL: @single_division(
func.func @single_division() attributes {pto.kernel} {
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
    %d = pto.vlds %t[%c0] : !ub -> !f32
    // CHECK: pto.vdiv %x, %d
    %y = pto.vdiv %x, %d, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @reassociated_sum(
func.func @reassociated_sum() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c192 = arith.constant 192 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %a = pto.vlds %p[%c0] : !ub -> !f32
    %b = pto.vlds %p[%c64] : !ub -> !f32
    %c = pto.vlds %p[%c128] : !ub -> !f32
    %d = pto.vlds %p[%c192] : !ub -> !f32
    // CHECK: pto.vadd %{{[cd]}}, %{{[cd]}}
    %ab = pto.vadd %a, %b, %all : !f32, !f32, !b32 -> !f32
    %abc = pto.vadd %ab, %c, %all : !f32, !f32, !b32 -> !f32
    %abcd = pto.vadd %abc, %d, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %abcd, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}
