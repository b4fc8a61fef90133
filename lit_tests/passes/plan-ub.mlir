// RUN: ptoc-opt --plan-ub --verify %s | filecheck %s

!gm = !pto.ptr<f32, gm>
!ub = !pto.ptr<f32, ub>
!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>

// CHECK-LABEL: @reuse_makes_a_load_wait(
// CHECK: pto.copy_gm_to_ubuf
// CHECK-NOT: pto.vecscope
// CHECK: pto.copy_gm_to_ubuf
// CHECK-NOT: <PIPE_V>, <PIPE_MTE2>
// CHECK: return
func.func @reuse_makes_a_load_wait(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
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
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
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
  pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  %p1 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p1, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.vecscope {
    scf.for %i = %c0 to %c256 step %c64 {
      %left = arith.subi %c256, %i : index
      %count = arith.index_cast %left : index to i32
      %mask, %rest = pto.plt_b32 %count : i32 -> !b32, i32
      %a = pto.vlds %ub1024[%i] : !ub -> !f32
      %b = pto.vlds %ub0[%i] : !ub -> !f32
      %sum = pto.vadd %a, %b, %mask : !f32, !f32, !b32 -> !f32
      pto.vsts %sum, %ub1024[%i], %mask : !f32, !ub, !b32
    }
  }
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  %p2 = pto.addptr %z, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub1024, %p2, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}

// CHECK-LABEL: @half_of_the_first_tile_is_read_again(
// CHECK: pto.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID{{.*}}>]
// CHECK: pto.copy_gm_to_ubuf
func.func @half_of_the_first_tile_is_read_again(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l1024 = arith.constant 1024 : i64
  %l512 = arith.constant 512 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %ub1024 = pto.castptr %l1024 : i64 -> !ub
  %p0 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p0, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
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
  pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  %p1 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p1, %ub0, %l0, %l1, %l512, %l0, %l0, %false, %l0, %l512, %l512 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.vecscope {
    scf.for %i = %c0 to %c256 step %c64 {
      %left = arith.subi %c256, %i : index
      %count = arith.index_cast %left : index to i32
      %mask, %rest = pto.plt_b32 %count : i32 -> !b32, i32
      %a = pto.vlds %ub1024[%i] : !ub -> !f32
      %b = pto.vlds %ub0[%i] : !ub -> !f32
      %sum = pto.vadd %a, %b, %mask : !f32, !f32, !b32 -> !f32
      pto.vsts %sum, %ub1024[%i], %mask : !f32, !ub, !b32
    }
  }
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  %p2 = pto.addptr %z, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub1024, %p2, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}
