// RUN: ptoc-opt --vectorize-scalar --verify --remarks %s 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix REMARK < %t

!gm = !pto.ptr<i32, gm>
!ub = !pto.ptr<i32, ub>

// CHECK-LABEL: @ramp(
// CHECK: pto.vecscope
// CHECK: pto.vci
// CHECK: pto.vsts
// CHECK-NOT: PIPE_S>
// CHECK: return
// REMARK-DAG: remark: made vector code of this loop
func.func @ramp(%y: !gm, %first: i32) attributes {pto.entry} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l400 = arith.constant 400 : i64
  %ub = pto.castptr %l0 : i64 -> !ub
  scf.for %i = %c0 to %c100 step %c1 {
    %lane = arith.index_cast %i : index to i32
    %value = arith.subi %first, %lane : i32
    pto.store_scalar %value, %ub[%i] : !ub, i32
  }
  pto.set_flag[<PIPE_S>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_S>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.copy_ubuf_to_gm %ub, %y, %l0, %l1, %l400, %l0, %l400, %l400 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}

// Each trip reads what the one before it stored.
// CHECK-LABEL: @recurrence(
// CHECK-NOT: pto.vecscope
// CHECK: pto.store_scalar
// REMARK-DAG: remark: left as a scalar loop: a load may read what the loop stores
func.func @recurrence(%y: !gm) attributes {pto.entry} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c100 = arith.constant 100 : index
  %l0 = arith.constant 0 : i64
  %ub = pto.castptr %l0 : i64 -> !ub
  scf.for %i = %c0 to %c100 step %c1 {
    %old = pto.load_scalar %ub[%i] : !ub -> i32
    %new = arith.addi %old, %old : i32
    %at = arith.addi %i, %c8 : index
    pto.store_scalar %new, %ub[%at] : !ub, i32
  }
  return
}

// CHECK-LABEL: @strided(
// CHECK-NOT: pto.vecscope
// CHECK: pto.store_scalar
// REMARK-DAG: remark: left as a scalar loop: its elements do not follow each other
func.func @strided(%y: !gm, %value: i32) attributes {pto.entry} {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c100 = arith.constant 100 : index
  %l0 = arith.constant 0 : i64
  %ub = pto.castptr %l0 : i64 -> !ub
  scf.for %i = %c0 to %c100 step %c2 {
    pto.store_scalar %value, %ub[%i] : !ub, i32
  }
  return
}
