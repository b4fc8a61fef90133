// RUN: ptoc-opt --align-broadcasts %s | filecheck %s
// RUN: ptoc-opt -O1 --remarks %s -o %t 2>&1 | filecheck %s --check-prefix=REMARK
// REMARK: remark: this load is not 32-byte aligned, and would fault: made it BRC_B32

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// CHECK-LABEL: @row_broadcast(
func.func @row_broadcast() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c8 step %c1 {
      %row = arith.muli %i, %c64 : index
      // CHECK: %s = pto.vlds %q[%i] {dist = "BRC_B32"}
      // CHECK-NEXT: pto.vsts %s
      %s = pto.vlds %q[%i] : !ub -> !f32
      %wide = pto.vdup %s, %all {position = "LOWEST"} : !f32, !b32 -> !f32
      pto.vsts %wide, %p[%row], %all : !f32, !ub, !b32
    }
  }
  return
}

// The vdup also clears the lanes that its mask turns off.
// CHECK-LABEL: @zeros_are_stored(
func.func @zeros_are_stored() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c8_i32 = arith.constant 8 : i32
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %few, %few_left = pto.plt_b32 %c8_i32 : i32 -> !b32, i32
    // CHECK: %s = pto.vlds %q[%c3] {dist = "BRC_B32"}
    // CHECK-NEXT: pto.vdup %s, %few
    %s = pto.vlds %q[%c3] : !ub -> !f32
    %wide = pto.vdup %s, %few {position = "LOWEST"} : !f32, !b32 -> !f32
    pto.vsts %wide, %p[%c0], %all : !f32, !ub, !b32
  }
  return
}

// CHECK-LABEL: @aligned(
func.func @aligned() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK-NOT: BRC
    %s = pto.vlds %q[%c8] : !ub -> !f32
    %wide = pto.vdup %s, %all {position = "LOWEST"} : !f32, !b32 -> !f32
    pto.vsts %wide, %p[%c0], %all : !f32, !ub, !b32
  }
  return
}

// CHECK-LABEL: @other_lanes_are_used(
func.func @other_lanes_are_used() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK-NOT: BRC
    %s = pto.vlds %q[%c3] : !ub -> !f32
    %wide = pto.vdup %s, %all {position = "LOWEST"} : !f32, !b32 -> !f32
    %sum = pto.vadd %wide, %s, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %p[%c0], %all : !f32, !ub, !b32
  }
  return
}
