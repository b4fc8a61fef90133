// RUN: ptoc-opt --cut-tiles --verify --remarks %s 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix REMARK < %t

!gm = !pto.ptr<f32, gm>
!ub = !pto.ptr<f32, ub>
!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>

// CHECK-LABEL: @large(
// CHECK: pto.copy_gm_to_ubuf
// CHECK-NEXT: pto.set_flag
// CHECK: pto.copy_gm_to_ubuf
// CHECK-COUNT-2: pto.vecscope
// REMARK-DAG: remark: cut this tile into {{[24]}} pieces
func.func @large(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c8192 = arith.constant 8192 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l32768 = arith.constant 32768 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %p20 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p20, %ub0, %l0, %l1, %l32768, %l0, %l0, %false, %l0, %l32768, %l32768 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.barrier <PIPE_ALL>
  pto.vecscope {
    scf.for %i = %c0 to %c8192 step %c64 {
      %left = arith.subi %c8192, %i : index
      %count = arith.index_cast %left : index to i32
      %mask, %rest = pto.plt_b32 %count : i32 -> !b32, i32
      %a = pto.vlds %ub0[%i] : !ub -> !f32
      %b = pto.vlds %ub0[%i] : !ub -> !f32
      %r = pto.vdiv %a, %b, %mask : !f32, !f32, !b32 -> !f32
      pto.vsts %r, %ub0[%i], %mask : !f32, !ub, !b32
    }
  }
  pto.barrier <PIPE_ALL>
  %p22 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub0, %p22, %l0, %l1, %l32768, %l0, %l32768, %l32768 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}

// CHECK-LABEL: @uneven(
// CHECK: pto.vecscope
// CHECK-NOT: pto.vecscope
// REMARK-DAG: remark: tile not cut: its trips and rows do not divide evenly
func.func @uneven(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c8128 = arith.constant 8128 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l32512 = arith.constant 32512 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %p23 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p23, %ub0, %l0, %l1, %l32512, %l0, %l0, %false, %l0, %l32512, %l32512 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.barrier <PIPE_ALL>
  pto.vecscope {
    scf.for %i = %c0 to %c8128 step %c64 {
      %left = arith.subi %c8128, %i : index
      %count = arith.index_cast %left : index to i32
      %mask, %rest = pto.plt_b32 %count : i32 -> !b32, i32
      %a = pto.vlds %ub0[%i] : !ub -> !f32
      %b = pto.vlds %ub0[%i] : !ub -> !f32
      %r = pto.vdiv %a, %b, %mask : !f32, !f32, !b32 -> !f32
      pto.vsts %r, %ub0[%i], %mask : !f32, !ub, !b32
    }
  }
  pto.barrier <PIPE_ALL>
  %p25 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub0, %p25, %l0, %l1, %l32512, %l0, %l32512, %l32512 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}
