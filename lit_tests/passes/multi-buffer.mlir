// RUN: ptoc-opt -p 'multi-buffer{ways=2}' --no-alias --verify --remarks %s 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix REMARK < %t
// RUN: ptoc-opt --multi-buffer --remarks %s 2>&1 >/dev/null | filecheck %s --check-prefix ALIAS

!gm = !pto.ptr<f32, gm>
!ub = !pto.ptr<f32, ub>
!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>

// CHECK-LABEL: @rotates(
// CHECK: pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK-NEXT: pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID1>]
// CHECK: scf.for {{.*}} iter_args(%[[COUNT:.*]] = %
// CHECK: arith.andi %[[COUNT]]
// CHECK: pto.wait_flag_dyn[<PIPE_V>, <PIPE_MTE2>
// CHECK: pto.copy_gm_to_ubuf
// REMARK-DAG: remark: rotated this buffer 2 ways
// ALIAS: remark: --no-alias would pay
func.func @rotates(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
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

// CHECK-LABEL: @an_iteration_reads_what_the_last_one_loaded(
// CHECK-NOT: _dyn
// CHECK: return
// REMARK-DAG: note: this may read what an earlier iteration wrote
func.func @an_iteration_reads_what_the_last_one_loaded(%x: !gm, %y: !gm, %z: !gm, %n: index) attributes {pto.entry} {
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
  %p0 = pto.addptr %x, %c0 : <f32, gm> -> <f32, gm>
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
  scf.for %t = %c0 to %n step %c1 {
    %tat = arith.muli %t, %c256 : index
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
    pto.barrier <PIPE_ALL>
    %p1 = pto.addptr %x, %tat : <f32, gm> -> <f32, gm>
    pto.copy_gm_to_ubuf %p1, %ub0, %l0, %l1, %l1024, %l0, %l0, %false, %l0, %l1024, %l1024 : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
    pto.barrier <PIPE_ALL>
  }
  %p2 = pto.addptr %y, %c0 : <f32, gm> -> <f32, gm>
  pto.copy_ubuf_to_gm %ub1024, %p2, %l0, %l1, %l1024, %l0, %l1024, %l1024 : !ub, !gm, i64, i64, i64, i64, i64, i64
  return
}
