// RUN: ptoc-opt --unroll --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// One long chain fills the queues before the next iteration is in sight.
// CHECK-LABEL: @long_chain(
func.func @long_chain() attributes {pto.kernel} {
  %c0_i16 = arith.constant 0 : i16
  %c2112_i16 = arith.constant 2112 : i16
  %c64_i16 = arith.constant 64 : i16
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: scf.for {{.*}} : i16
    // CHECK: pto.vlds
    // CHECK-NOT: pto.vsts
    // CHECK: pto.vlds
    // CHECK: }
    scf.for %i = %c0_i16 to %c2112_i16 step %c64_i16 : i16 {
      %at = arith.index_cast %i : i16 to index
      %x = pto.vlds %p[%at] : !ub -> !f32
      %v0 = pto.vmul %x, %x, %all : !f32, !f32, !b32 -> !f32
      %v1 = pto.vadd %v0, %x, %all : !f32, !f32, !b32 -> !f32
      %v2 = pto.vmul %v1, %x, %all : !f32, !f32, !b32 -> !f32
      %v3 = pto.vadd %v2, %x, %all : !f32, !f32, !b32 -> !f32
      %v4 = pto.vmul %v3, %x, %all : !f32, !f32, !b32 -> !f32
      %v5 = pto.vadd %v4, %x, %all : !f32, !f32, !b32 -> !f32
      %v6 = pto.vmul %v5, %x, %all : !f32, !f32, !b32 -> !f32
      %v7 = pto.vadd %v6, %x, %all : !f32, !f32, !b32 -> !f32
      %v8 = pto.vmul %v7, %x, %all : !f32, !f32, !b32 -> !f32
      %v9 = pto.vadd %v8, %x, %all : !f32, !f32, !b32 -> !f32
      %v10 = pto.vmul %v9, %x, %all : !f32, !f32, !b32 -> !f32
      %v11 = pto.vadd %v10, %x, %all : !f32, !f32, !b32 -> !f32
      %v12 = pto.vmul %v11, %x, %all : !f32, !f32, !b32 -> !f32
      %v13 = pto.vadd %v12, %x, %all : !f32, !f32, !b32 -> !f32
      %v14 = pto.vmul %v13, %x, %all : !f32, !f32, !b32 -> !f32
      %v15 = pto.vadd %v14, %x, %all : !f32, !f32, !b32 -> !f32
      %v16 = pto.vmul %v15, %x, %all : !f32, !f32, !b32 -> !f32
      %v17 = pto.vadd %v16, %x, %all : !f32, !f32, !b32 -> !f32
      %v18 = pto.vmul %v17, %x, %all : !f32, !f32, !b32 -> !f32
      %v19 = pto.vadd %v18, %x, %all : !f32, !f32, !b32 -> !f32
      %v20 = pto.vmul %v19, %x, %all : !f32, !f32, !b32 -> !f32
      %v21 = pto.vadd %v20, %x, %all : !f32, !f32, !b32 -> !f32
      %v22 = pto.vmul %v21, %x, %all : !f32, !f32, !b32 -> !f32
      %v23 = pto.vadd %v22, %x, %all : !f32, !f32, !b32 -> !f32
      pto.vsts %v23, %q[%at], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// The unit that divides is the limit already.
// CHECK-LABEL: @busy_unit(
func.func @busy_unit() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c4096 = arith.constant 4096 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: step %c64
    scf.for %i = %c0 to %c4096 step %c64 {
      %x = pto.vlds %p[%i] : !ub -> !f32
      %y = pto.vdiv %x, %x, %all : !f32, !f32, !b32 -> !f32
      pto.vsts %y, %q[%i], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// Each iteration needs the last one's result, so copies cannot overlap.
// CHECK-LABEL: @recurrence(
func.func @recurrence() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: step %c1 iter_args
    %last = scf.for %i = %c0 to %c32 step %c1 iter_args(%value = %x) -> (!f32) {
      %next = pto.vmul %value, %x, %all : !f32, !f32, !b32 -> !f32
      scf.yield %next : !f32
    }
    pto.vsts %last, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @run_time_trip_count(
func.func @run_time_trip_count(%k: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: scf.for {{.*}} : i16
    // CHECK-COUNT-2: pto.vlds
    // CHECK: arith.remui
    // CHECK: scf.for {{.*}} : i16
    scf.for %i = %c0 to %k step %c64 {
      %x = pto.vlds %p[%i] : !ub -> !f32
      %v0 = pto.vmul %x, %x, %all : !f32, !f32, !b32 -> !f32
      %v1 = pto.vadd %v0, %x, %all : !f32, !f32, !b32 -> !f32
      %v2 = pto.vmul %v1, %x, %all : !f32, !f32, !b32 -> !f32
      %v3 = pto.vadd %v2, %x, %all : !f32, !f32, !b32 -> !f32
      %v4 = pto.vmul %v3, %x, %all : !f32, !f32, !b32 -> !f32
      %v5 = pto.vadd %v4, %x, %all : !f32, !f32, !b32 -> !f32
      %v6 = pto.vmul %v5, %x, %all : !f32, !f32, !b32 -> !f32
      %v7 = pto.vadd %v6, %x, %all : !f32, !f32, !b32 -> !f32
      %v8 = pto.vmul %v7, %x, %all : !f32, !f32, !b32 -> !f32
      %v9 = pto.vadd %v8, %x, %all : !f32, !f32, !b32 -> !f32
      %v10 = pto.vmul %v9, %x, %all : !f32, !f32, !b32 -> !f32
      %v11 = pto.vadd %v10, %x, %all : !f32, !f32, !b32 -> !f32
      pto.vsts %v11, %q[%i], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}
