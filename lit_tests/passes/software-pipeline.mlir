// RUN: ptoc-opt --software-pipeline --verify %s | filecheck %s

// The first iteration starts before the loop, and the last one ends after it.
// CHECK-LABEL: @long_chain(
// CHECK: pto.vlds
// CHECK: scf.for {{.*}} iter_args{{.*}} : i16
// CHECK: scf.yield
// CHECK: pto.vsts
func.func @long_chain() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c4096 = arith.constant 4096 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c4096 step %c64 {
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %v1 = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v2 = pto.vexp %v1, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v3 = pto.vneg %v2, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v4 = pto.vabs %v3, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v5 = pto.vabs %v4, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v6 = pto.vabs %v5, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v7 = pto.vabs %v6, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v8 = pto.vexp %v7, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v9 = pto.vneg %v8, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v10 = pto.vabs %v9, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v11 = pto.vabs %v10, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v12 = pto.vabs %v11, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v13 = pto.vabs %v12, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v14 = pto.vexp %v13, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v15 = pto.vneg %v14, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v16 = pto.vabs %v15, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v17 = pto.vabs %v16, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v18 = pto.vabs %v17, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v19 = pto.vabs %v18, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v20 = pto.vexp %v19, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v21 = pto.vneg %v20, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v22 = pto.vabs %v21, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v23 = pto.vabs %v22, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v24 = pto.vabs %v23, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %v24, %q[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// A loop of no trip or one keeps the first load from running if there is no iteration.
// CHECK-LABEL: @run_time_count(
// CHECK: arith.minui
// CHECK: scf.for {{.*}} : i16
// CHECK: pto.vlds
// CHECK: scf.for {{.*}} iter_args{{.*}} : i16
func.func @run_time_count(%n: i32) attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c64_i32 = arith.constant 64 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %j = %c0_i32 to %n step %c64_i32  : i32 {
      %i = arith.index_cast %j : i32 to index
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %v1 = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v2 = pto.vexp %v1, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v3 = pto.vneg %v2, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v4 = pto.vabs %v3, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v5 = pto.vabs %v4, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v6 = pto.vabs %v5, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v7 = pto.vabs %v6, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v8 = pto.vexp %v7, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v9 = pto.vneg %v8, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v10 = pto.vabs %v9, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v11 = pto.vabs %v10, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v12 = pto.vabs %v11, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v13 = pto.vabs %v12, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v14 = pto.vexp %v13, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v15 = pto.vneg %v14, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v16 = pto.vabs %v15, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v17 = pto.vabs %v16, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v18 = pto.vabs %v17, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v19 = pto.vabs %v18, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v20 = pto.vexp %v19, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v21 = pto.vneg %v20, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v22 = pto.vabs %v21, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v23 = pto.vabs %v22, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v24 = pto.vabs %v23, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %v24, %q[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// Each iteration starts from the last one's result.
// CHECK-LABEL: @recurrence(
// CHECK: %last = scf.for %i
// CHECK-NOT: scf.for
func.func @recurrence() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c4096 = arith.constant 4096 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %first = pto.vlds %t[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    %last = scf.for %i = %c0 to %c4096 step %c64 iter_args(%acc = %first) -> (!pto.vreg<64xf32>) {
      %v1 = pto.vmul %acc, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v2 = pto.vadd %v1, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v3 = pto.vmul %v2, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v4 = pto.vadd %v3, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v5 = pto.vmul %v4, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v6 = pto.vadd %v5, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v7 = pto.vmul %v6, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v8 = pto.vadd %v7, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v9 = pto.vmul %v8, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v10 = pto.vadd %v9, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v11 = pto.vmul %v10, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v12 = pto.vadd %v11, %acc, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      scf.yield %v12 : !pto.vreg<64xf32>
    }
    pto.vsts %last, %q[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  return
}

// Each iteration loads what the last one stored.
// CHECK-LABEL: @through_memory(
// CHECK-NOT: pto.vlds
// CHECK: scf.for %i
func.func @through_memory() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c4096 = arith.constant 4096 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c4096 step %c64 {
      %ahead = arith.addi %i, %c64 : index
      pto.mem_bar "VST_VLD"
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %v1 = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v2 = pto.vexp %v1, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v3 = pto.vneg %v2, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v4 = pto.vabs %v3, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v5 = pto.vabs %v4, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v6 = pto.vabs %v5, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v7 = pto.vabs %v6, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v8 = pto.vexp %v7, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v9 = pto.vneg %v8, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v10 = pto.vabs %v9, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v11 = pto.vabs %v10, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v12 = pto.vabs %v11, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v13 = pto.vabs %v12, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v14 = pto.vexp %v13, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v15 = pto.vneg %v14, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v16 = pto.vabs %v15, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v17 = pto.vabs %v16, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v18 = pto.vabs %v17, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v19 = pto.vabs %v18, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v20 = pto.vexp %v19, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v21 = pto.vneg %v20, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v22 = pto.vabs %v21, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v23 = pto.vabs %v22, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %v24 = pto.vabs %v23, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %v24, %p[%ahead], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}
