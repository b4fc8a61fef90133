// RUN: ptoc-opt --optimize-copies --no-alias --verify --remarks %s 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix REMARK < %t
// RUN: ptoc-opt --optimize-copies %s | filecheck %s --check-prefix ALIAS

!gm = !pto.ptr<f32, gm>
!ub = !pto.ptr<f32, ub>
!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>

// CHECK-LABEL: @reload(
// CHECK: pto.copy_gm_to_ubuf
// CHECK-NOT: pto.copy_gm_to_ubuf
// CHECK: return
// REMARK-DAG: remark: dropped this load, as UB still holds its bytes
// The store may reach %x, unless the user says that it does not.
// ALIAS-LABEL: @reload(
// ALIAS-COUNT-2: pto.copy_gm_to_ubuf
// ALIAS-LABEL: @overwritten(
func.func @reload(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l1024 = arith.constant 1024 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %p0 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p0, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.barrier <PIPE_ALL>
  %p1 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub0, %p1, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
  pto.barrier <PIPE_ALL>
  %p2 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p2, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.barrier <PIPE_ALL>
  %p3 = pto.addptr %z, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub0, %p3, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}

// CHECK-LABEL: @overwritten(
// CHECK-COUNT-2: pto.copy_gm_to_ubuf
func.func @overwritten(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l1024 = arith.constant 1024 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %p4 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p4, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.barrier <PIPE_ALL>
  pto.vecscope {
    scf.for %i = %c0 to %c256 step %c64 {
      %left = arith.subi %c256, %i : index
      %count = arith.index_cast %left : index to i32
      %mask, %rest = pto.plt_b32 %count : i32 -> !b32, i32
      %a = pto.vlds %ub0[%i] : !ub -> !f32
      %b = pto.vlds %ub0[%i] : !ub -> !f32
      %r = pto.vadd %a, %b, %mask : !f32, !f32, !b32 -> !f32
      pto.vsts %r, %ub0[%i], %mask : !f32, !ub, !b32
    }
  }
  pto.barrier <PIPE_ALL>
  %p6 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub0, %p6, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
  pto.barrier <PIPE_ALL>
  %p7 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p7, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.barrier <PIPE_ALL>
  %p8 = pto.addptr %z, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub0, %p8, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}

// CHECK-LABEL: @invariant(
// The loop may run no times, and then nothing is read.
// CHECK: scf.if
// CHECK: pto.copy_gm_to_ubuf
// CHECK: scf.for
// CHECK-NOT: pto.copy_gm_to_ubuf
// CHECK: return
// REMARK-DAG: remark: hoisted this load from its loop
func.func @invariant(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l1024 = arith.constant 1024 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  scf.for %t = %c0 to %n step %c1 {
    %tat = arith.muli %t, %c256 : index
    %p9 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
    pto.copy_gm_to_ubuf %p9, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
    pto.barrier <PIPE_ALL>
    %p10 = pto.addptr %y, %tat : <f32, gm> -> <f32, gm>
    pto.copy_ubuf_to_gm %ub0, %p10, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
    pto.barrier <PIPE_ALL>
  }
  return
}

// CHECK-LABEL: @written_in_the_loop(
// CHECK: scf.for
// CHECK: pto.copy_gm_to_ubuf
// REMARK-DAG: remark: not hoisted: the loop may write what this reads
func.func @written_in_the_loop(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l1024 = arith.constant 1024 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  scf.for %t = %c0 to %n step %c1 {
    %tat = arith.muli %t, %c256 : index
    %p11 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
    pto.copy_gm_to_ubuf %p11, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
    pto.barrier <PIPE_ALL>
    %p12 = pto.addptr %x, %tat : <f32, gm> -> <f32, gm>
    pto.copy_ubuf_to_gm %ub0, %p12, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
    pto.barrier <PIPE_ALL>
  }
  return
}

// CHECK-LABEL: @neighbours(
// CHECK: pto.copy_gm_to_ubuf
// CHECK-NOT: pto.copy_gm_to_ubuf
// CHECK: return
// REMARK-DAG: remark: joined 3 copies into one
func.func @neighbours(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c512 = arith.constant 512 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l128 = arith.constant 128 : i64
  %l192 = arith.constant 192 : i64
  %l64 = arith.constant 64 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %ub64 = pto.castptr %l64 : i64 -> !ub
  %ub128 = pto.castptr %l128 : i64 -> !ub
  %p13 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p13, %ub0, %l0, %l1, %l64, %l0, %l0, %false, %l0, %l64, %l64 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  %p14 = pto.addptr %x, %c512 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p14, %ub64, %l0, %l1, %l64, %l0, %l0, %false, %l0, %l64, %l64 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  %p15 = pto.addptr %x, %c1024 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p15, %ub128, %l0, %l1, %l64, %l0, %l0, %false, %l0, %l64, %l64 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.barrier <PIPE_ALL>
  %p16 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub0, %p16, %l0, %l1, %l192, %l0, %l192, %l192 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}

// CHECK-LABEL: @strangers(
// CHECK-COUNT-2: pto.copy_gm_to_ubuf
func.func @strangers(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %l0 = arith.constant 0 : i64
  %l1 = arith.constant 1 : i64
  %l128 = arith.constant 128 : i64
  %l64 = arith.constant 64 : i64
  %ub0 = pto.castptr %l0 : i64 -> !ub
  %ub64 = pto.castptr %l64 : i64 -> !ub
  %p17 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p17, %ub0, %l0, %l1, %l64, %l0, %l0, %false, %l0, %l64, %l64 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  %p18 = pto.addptr %z, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_gm_to_ubuf %p18, %ub64, %l0, %l1, %l64, %l0, %l0, %false, %l0, %l64, %l64 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.barrier <PIPE_ALL>
  %p19 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub0, %p19, %l0, %l1, %l128, %l0, %l128, %l128 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}
