// RUN: ptoc-opt --bound-shapes --verify %s | filecheck %s

!gm = !pto.ptr<f32, gm>
!ub = !pto.ptr<f32, ub>
!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>

// CHECK-LABEL: @run_time_length(
// CHECK: %[[MOST:.*]] = arith.constant 296 : index
// CHECK-NEXT: arith.cmpi ule, %n, %[[MOST]]
// CHECK-NEXT: scf.if
// CHECK: arith.minui %n
// CHECK: } else {
// CHECK-NOT: arith.minui
// CHECK: } {ptoc.likely}
func.func @run_time_length(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l1184 = arith.constant 1184 : i64
  %l4 = arith.constant 4 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %ub1184 = pto.castptr %l1184 : i64 -> !ub
  %wide = arith.index_cast %n : index to i64
  %bytes = arith.muli %wide, %l4 : i64
  %p0 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p0, %ub0, %l0, %l1, %bytes, %l0, %l0, %false, %l0, %bytes, %bytes : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.vecscope {
    scf.for %i = %c0 to %n step %c64 {
      %left = arith.subi %n, %i : index
      %count = arith.index_cast %left : index to i32
      %mask, %rest = pto.plt_b32 %count : i32 -> !b32, i32
      %a = pto.vlds %ub0[%i] : !ub -> !f32
      %b = pto.vlds %ub0[%i] : !ub -> !f32
      %sum = pto.vadd %a, %b, %mask : !f32, !f32, !b32 -> !f32
      pto.vsts %sum, %ub1184[%i], %mask : !f32, !ub, !b32
    }
  }
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  %p1 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub1184, %p1, %l0, %l1, %bytes, %l0, %bytes, %bytes : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}

// CHECK-LABEL: @only_the_trips_vary(
// CHECK-NOT: scf.if
// CHECK: return
func.func @only_the_trips_vary(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l1024 = arith.constant 1024 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %ub1024 = pto.castptr %l1024 : i64 -> !ub
  scf.for %t = %c0 to %n step %c1 {
    %tat = arith.muli %t, %c256 : index
    %p0 = pto.addptr %x, %tat : <f32, gm> -> <f32, gm>
    pto.copy_gm_to_ubuf %p0, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
    pto.barrier <PIPE_ALL>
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
    pto.barrier <PIPE_ALL>
    %p1 = pto.addptr %y, %tat : <f32, gm> -> <f32, gm>
    pto.copy_ubuf_to_gm %ub1024, %p1, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
    pto.barrier <PIPE_ALL>
  }
  return
}
