// RUN: ptoc-opt --split-tails --verify %s | filecheck %s

// Under a full mask the selects are idle. At most one trip is left for the tail.
// CHECK-LABEL: @run_time_count(
// CHECK: scf.for {{.*}} : i16
// CHECK-NOT: pto.{{plt|vsel}}
// CHECK: pto.vsts
// CHECK: scf.for {{.*}} : i16
// CHECK: pto.plt_b32
// CHECK: pto.vsel
func.func @run_time_count(%n: i32) attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c64_i32 = arith.constant 64 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %zero = arith.constant 0.0 : f32
    %first = pto.vbr %zero : f32 -> !pto.vreg<64xf32>
    scf.for %j = %c0_i32 to %n step %c64_i32  : i32 {
      %i = arith.index_cast %j : i32 to index
      %left = arith.subi %n, %j : i32
      %tail, %rest = pto.plt_b32 %left : i32 -> !pto.mask<b32>, i32
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %s0 = pto.vsel %x, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a0 = pto.vadd %s0, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %s1 = pto.vsel %a0, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a1 = pto.vadd %s1, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %s2 = pto.vsel %a1, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a2 = pto.vadd %s2, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %a2, %q[%i], %tail : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// PTOAS hands the count from one `plt` to the next.
// CHECK-LABEL: @carried_count(
// CHECK: scf.for
// CHECK-NOT: pto.vsel
// CHECK: pto.vsts
// CHECK-NOT: scf.for
// CHECK: pto.vsts
func.func @carried_count() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c2048 = arith.constant 2048 : index
  %c64 = arith.constant 64 : index
  %c2000_i32 = arith.constant 2000 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %zero = arith.constant 0.0 : f32
    %first = pto.vbr %zero : f32 -> !pto.vreg<64xf32>
    %unused = scf.for %i = %c0 to %c2048 step %c64 iter_args(%left = %c2000_i32) -> (i32) {
      %tail, %rest = pto.plt_b32 %left : i32 -> !pto.mask<b32>, i32
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %s0 = pto.vsel %x, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a0 = pto.vadd %s0, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %s1 = pto.vsel %a0, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a1 = pto.vadd %s1, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %s2 = pto.vsel %a1, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a2 = pto.vadd %s2, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %a2, %q[%i], %tail : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
      scf.yield %rest : i32
    }
  }
  return
}

// The mask may run out long before the loop does, or never.
// CHECK-LABEL: @count_of_its_own(
// CHECK: pto.plt_b32
func.func @count_of_its_own(%n: i32, %m: i32) attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c64_i32 = arith.constant 64 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %zero = arith.constant 0.0 : f32
    %first = pto.vbr %zero : f32 -> !pto.vreg<64xf32>
    scf.for %j = %c0_i32 to %n step %c64_i32  : i32 {
      %i = arith.index_cast %j : i32 to index
      %left = arith.subi %m, %j : i32
      %tail, %rest = pto.plt_b32 %left : i32 -> !pto.mask<b32>, i32
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %s0 = pto.vsel %x, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a0 = pto.vadd %s0, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %s1 = pto.vsel %a0, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a1 = pto.vadd %s1, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %s2 = pto.vsel %a1, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a2 = pto.vadd %s2, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %a2, %q[%i], %tail : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// A mask that starts short has no full iterations at the front.
// CHECK-LABEL: @growing_count(
// CHECK: scf.for {{.*}} : i32
// CHECK: pto.plt_b32
// CHECK-NOT: scf.for
func.func @growing_count(%n: i32) attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c64_i32 = arith.constant 64 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %zero = arith.constant 0.0 : f32
    %first = pto.vbr %zero : f32 -> !pto.vreg<64xf32>
    scf.for %j = %c0_i32 to %n step %c64_i32  : i32 {
      %i = arith.index_cast %j : i32 to index
      %tail, %rest = pto.plt_b32 %j : i32 -> !pto.mask<b32>, i32
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %s0 = pto.vsel %x, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a0 = pto.vadd %s0, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %s1 = pto.vsel %a0, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a1 = pto.vadd %s1, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %s2 = pto.vsel %a1, %first, %tail : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %a2 = pto.vadd %s2, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %a2, %q[%i], %tail : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// The store port bounds this loop, with the mask or without.
// CHECK-LABEL: @nothing_to_gain(
// CHECK: scf.for {{.*}} : i32
// CHECK-NOT: scf.for
func.func @nothing_to_gain(%n: i32) attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c64_i32 = arith.constant 64 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %j = %c0_i32 to %n step %c64_i32  : i32 {
      %i = arith.index_cast %j : i32 to index
      %left = arith.subi %n, %j : i32
      %tail, %rest = pto.plt_b32 %left : i32 -> !pto.mask<b32>, i32
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      pto.vsts %x, %q[%i], %tail : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}
