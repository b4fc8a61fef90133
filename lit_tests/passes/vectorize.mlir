// RUN: ptoc-opt --vectorize --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!i32 = !pto.vreg<64xi32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// The maximum of each column is a maximum of rows.
// CHECK-LABEL: @column_maximum(
func.func @column_maximum() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c128_i32 = arith.constant 128 : i32
  %c0 = arith.constant 0 : index
  %c128 = arith.constant 128 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK-NOT: pto.vgather2
    // CHECK-COUNT-8: pto.vlds
    // CHECK-COUNT-7: pto.vmax
    // CHECK-NEXT: pto.vsts
    // CHECK-NOT: 1PT
    %eight = pto.pset_b32 "PAT_VL8" : !b32
    %lanes = pto.vci %c0_i32 : i32 -> !i32
    %rows = pto.vmuls %lanes, %c128_i32, %all : !i32, i32, !b32 -> !i32
    scf.for %i = %c0 to %c128 step %c1 {
      %column = arith.index_cast %i : index to i32
      %indices = pto.vadds %rows, %column, %all : !i32, i32, !b32 -> !i32
      %x = pto.vgather2 %p, %indices, %eight : !ub, !i32, !b32 -> !f32
      %size = pto.vabs %x, %all : !f32, !b32 -> !f32
      %one_value = pto.vcmax %size, %eight : !f32, !b32 -> !f32
      pto.vsts %one_value, %q[%i], %all {dist = "1PT_B32"} : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @strided_elements_with_a_tail(
func.func @strided_elements_with_a_tail() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c100 = arith.constant 100 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: pto.plt_b32
    // CHECK: pto.vgather2
    // CHECK: pto.vsqrt
    // CHECK: pto.vscatter
    scf.for %i = %c0 to %c100 step %c1 {
      %from = arith.muli %i, %c3 : index
      %to = arith.muli %i, %c8 : index
      %x = pto.vlds %p[%from] {dist = "BRC_B32"} : !ub -> !f32
      %root = pto.vsqrt %x, %all : !f32, !b32 -> !f32
      pto.vsts %root, %q[%to], %all {dist = "1PT_B32"} : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// A float sum depends on its order.
// CHECK-LABEL: @column_sum(
func.func @column_sum() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c128_i32 = arith.constant 128 : i32
  %c0 = arith.constant 0 : index
  %c128 = arith.constant 128 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: pto.vcadd
    %eight = pto.pset_b32 "PAT_VL8" : !b32
    %lanes = pto.vci %c0_i32 : i32 -> !i32
    %rows = pto.vmuls %lanes, %c128_i32, %all : !i32, i32, !b32 -> !i32
    scf.for %i = %c0 to %c128 step %c1 {
      %column = arith.index_cast %i : index to i32
      %indices = pto.vadds %rows, %column, %all : !i32, i32, !b32 -> !i32
      %x = pto.vgather2 %p, %indices, %eight : !ub, !i32, !b32 -> !f32
      %size = pto.vabs %x, %all : !f32, !b32 -> !f32
      %one_value = pto.vcadd %size, %eight : !f32, !b32 -> !f32
      pto.vsts %one_value, %q[%i], %all {dist = "1PT_B32"} : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @store_that_a_later_iteration_reads(
func.func @store_that_a_later_iteration_reads() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c128_i32 = arith.constant 128 : i32
  %c0 = arith.constant 0 : index
  %c128 = arith.constant 128 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: pto.vcmax
    %eight = pto.pset_b32 "PAT_VL8" : !b32
    %lanes = pto.vci %c0_i32 : i32 -> !i32
    %rows = pto.vmuls %lanes, %c128_i32, %all : !i32, i32, !b32 -> !i32
    scf.for %i = %c0 to %c128 step %c1 {
      %next = arith.addi %i, %c1 : index
      %column = arith.index_cast %i : index to i32
      %indices = pto.vadds %rows, %column, %all : !i32, i32, !b32 -> !i32
      %x = pto.vgather2 %p, %indices, %eight : !ub, !i32, !b32 -> !f32
      %size = pto.vabs %x, %all : !f32, !b32 -> !f32
      %one_value = pto.vcmax %size, %eight : !f32, !b32 -> !f32
      pto.vsts %one_value, %p[%next], %all {dist = "1PT_B32"} : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @run_time_mask(
func.func @run_time_mask(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c128 = arith.constant 128 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    // CHECK: 1PT_B32
    scf.for %i = %c0 to %c128 step %c1 {
      %x = pto.vlds %p[%i] {dist = "BRC_B32"} : !ub -> !f32
      %root = pto.vsqrt %x, %tail : !f32, !b32 -> !f32
      pto.vsts %root, %q[%i], %all {dist = "1PT_B32"} : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// The last vector is masked by what is left of a run-time count.
// CHECK-LABEL: @run_time_trips(
// CHECK: scf.for {{.*}} : i16
// CHECK: pto.plt_b32
// CHECK-NOT: 1PT
// CHECK: return
func.func @run_time_trips(%count: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  %most = arith.constant 4096 : index
  %n = arith.minsi %count, %most : index
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %n step %c1 {
      %x = pto.vlds %p[%i] {dist = "BRC_B32"} : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vexp %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %q[%i], %all {dist = "1PT_B32"} : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}
