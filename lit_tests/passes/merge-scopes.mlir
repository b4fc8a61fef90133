// RUN: ptoc-opt --merge-scopes --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// CHECK-LABEL: @independent_scopes(
func.func @independent_scopes() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    // CHECK: pto.vecscope
    // CHECK-NOT: {{vecscope|mem_bar}}
  }
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %y = pto.vlds %p[%c64] : !ub -> !f32
    pto.vsts %y, %q[%c64], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// The end of the first scope ordered the store and the load.
// CHECK-LABEL: @second_reads_what_the_first_wrote(
func.func @second_reads_what_the_first_wrote() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    // CHECK: pto.vsts %x
    // CHECK-NOT: vecscope
    // CHECK: pto.mem_bar "VST_VLD"
    // CHECK-NEXT: %y = pto.vlds
    // CHECK-NOT: {{vecscope|mem_bar}}
  }
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %y = pto.vlds %q[%c8] : !ub -> !f32
    pto.vsts %y, %t[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @synchronization_between(
func.func @synchronization_between() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    // CHECK-COUNT-2: pto.vecscope
  }
  pto.barrier <PIPE_ALL>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %y = pto.vlds %p[%c64] : !ub -> !f32
    pto.vsts %y, %q[%c64], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}
