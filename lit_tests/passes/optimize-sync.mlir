// RUN: ptoc-opt --optimize-sync --no-alias --verify %s | filecheck %s
// RUN: ptoc-opt --optimize-sync %s | filecheck %s --check-prefix ALIAS

!gm = !pto.ptr<f32, gm>
!ub = !pto.ptr<f32, ub>
!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>

// CHECK-LABEL: @narrows_barriers(
// CHECK: pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID{{.*}}>]
// CHECK: scf.for
// CHECK-NOT: pto.barrier
// CHECK: pto.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID{{.*}}>]
// CHECK-NEXT: pto.copy_gm_to_ubuf
// CHECK-NOT: pto.barrier
// CHECK: pto.copy_ubuf_to_gm
// CHECK-NEXT: pto.set_flag[<PIPE_MTE3>, <PIPE_V>, <EVENT_ID{{.*}}>]
// ALIAS-LABEL: @narrows_barriers(
// ALIAS: pto.copy_ubuf_to_gm
// ALIAS-NEXT: {{pto.barrier <PIPE_ALL>|pto.set_flag.<PIPE_MTE3>, <PIPE_MTE2>}}
func.func @narrows_barriers(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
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

// CHECK-LABEL: @drops_a_flag_that_orders_nothing(
// CHECK-NOT: <PIPE_V>, <PIPE_MTE2>
// CHECK: return
func.func @drops_a_flag_that_orders_nothing(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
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
  pto.copy_gm_to_ubuf %p1, %ub2048, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.vecscope {
    scf.for %i = %c0 to %c256 step %c64 {
      %left = arith.subi %c256, %i : index
      %count = arith.index_cast %left : index to i32
      %mask, %rest = pto.plt_b32 %count : i32 -> !b32, i32
      %a = pto.vlds %ub1024[%i] : !ub -> !f32
      %b = pto.vlds %ub2048[%i] : !ub -> !f32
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

// CHECK-LABEL: @keeps_all_around_an_unknown_op(
// CHECK-COUNT-3: pto.barrier <PIPE_ALL>
func.func @keeps_all_around_an_unknown_op(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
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
    pto.dsb "ALL"
  }
  return
}

// One pair does the work of two, in the same time.
// CHECK-LABEL: @drops_the_second_of_two_flags(
// CHECK: pto.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NOT: pto.set_flag
// CHECK: return
func.func @drops_the_second_of_two_flags(%x: !gm, %y: !gm) attributes {pto.entry} {
  %false = arith.constant false
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l65536 = arith.constant 65536 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  pto.copy_gm_to_ubuf %x, %ub0, %l0, %l1, %l65536, %l0, %l0, %false, %l0, %l65536, %l65536 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID1>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID1>]
  pto.copy_ubuf_to_gm %ub0, %y, %l0, %l1, %l65536, %l0, %l65536, %l65536 : !ub, !gm, i64, i64, i64, i64, i64, i64
  pto.barrier <PIPE_ALL>
  return
}
