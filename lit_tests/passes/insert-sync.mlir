// RUN: ptoc-opt --insert-sync %s | filecheck %s

!gm = !pto.ptr<f32, gm>
!ub = !pto.ptr<f32, ub>
!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>

// CHECK-LABEL: @without_flags(
// CHECK: pto.copy_gm_to_ubuf
// CHECK-NEXT: pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK-NEXT: pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK: pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT: pto.copy_ubuf_to_gm
// CHECK-NEXT: pto.barrier <PIPE_ALL>
func.func @without_flags(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l1024 = arith.constant 1024 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %ub1024 = pto.castptr %l1024 : i64 -> !ub
  %p0 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p0, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.vecscope {
    scf.for %i = %c0 to %c256 step %c64 {
      %left = arith.subi %c256, %i : index
      %count = arith.index_cast %left : index to i32
      %mask, %rest = pto.plt_b32 %count : i32 -> !b32, i32
      %a = pto.vlds %ub0[%i] : !ub -> !f32
      %b = pto.vlds %ub0[%i] : !ub -> !f32
      %sum = pto.vadd %a, %b, %mask : !f32, !f32, !b32 -> !f32
      pto.vsts %sum, %ub1024[%i], %mask : !f32, !ub, !b32
    }
  }
  %p1 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub1024, %p1, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}

// CHECK-LABEL: @stores_that_may_overlap(
// CHECK: pto.copy_ubuf_to_gm
// CHECK: pto.barrier <PIPE_MTE3>
// CHECK-NEXT: pto.copy_ubuf_to_gm
func.func @stores_that_may_overlap(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l1024 = arith.constant 1024 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  pto.vecscope {
    scf.for %i = %c0 to %c256 step %c64 {
      %left = arith.subi %c256, %i : index
      %count = arith.index_cast %left : index to i32
      %mask, %rest = pto.plt_b32 %count : i32 -> !b32, i32
      %a = pto.vlds %ub0[%i] : !ub -> !f32
      %b = pto.vlds %ub0[%i] : !ub -> !f32
      %sum = pto.vadd %a, %b, %mask : !f32, !f32, !b32 -> !f32
      pto.vsts %sum, %ub0[%i], %mask : !f32, !ub, !b32
    }
  }
  %p0 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub0, %p0, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
  %p1 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub0, %p1, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}

// CHECK-LABEL: @independent_tasks(
// CHECK-NOT: _flag
// CHECK: return
func.func @independent_tasks(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l1024 = arith.constant 1024 : i64
  %l2048 = arith.constant 2048 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %ub1024 = pto.castptr %l1024 : i64 -> !ub
  %ub2048 = pto.castptr %l2048 : i64 -> !ub
  %p0 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p0, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.vecscope {
    scf.for %i = %c0 to %c256 step %c64 {
      %left = arith.subi %c256, %i : index
      %count = arith.index_cast %left : index to i32
      %mask, %rest = pto.plt_b32 %count : i32 -> !b32, i32
      %a = pto.vlds %ub1024[%i] : !ub -> !f32
      %b = pto.vlds %ub1024[%i] : !ub -> !f32
      %sum = pto.vadd %a, %b, %mask : !f32, !f32, !b32 -> !f32
      pto.vsts %sum, %ub2048[%i], %mask : !f32, !ub, !b32
    }
  }
  return
}
