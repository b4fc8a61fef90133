// RUN: ptoc-opt --split-reductions --verify %s | filecheck %s
// RUN: ptoc-opt --split-reductions --fast-math %s | filecheck --check-prefix=FAST %s

// CHECK-LABEL: @maximum(
// CHECK: {{%[0-9a-z_]+:[24]}} = scf.for {{.*}} : i16
// CHECK: scf.yield
// CHECK: pto.vmax
func.func @maximum() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c4160 = arith.constant 4160 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %first = pto.vlds %t[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    %last = scf.for %i = %c0 to %c4160 step %c64 iter_args(%acc = %first) -> (!pto.vreg<64xf32>) {
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %next = pto.vmax %acc, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      scf.yield %next : !pto.vreg<64xf32>
    }
    pto.vsts %last, %q[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  return
}

// Further accumulators start from zero, so a loop of no trips still gives the first value.
// CHECK-LABEL: @integer_sum(
// CHECK: pto.vbr
// CHECK: {{%[0-9a-z_]+:[24]}} = scf.for {{.*}} : i16
func.func @integer_sum(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %c64_i32 = arith.constant 64 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<i32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<i32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<i32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %first = pto.vlds %t[%c0] : !pto.ptr<i32, ub> -> !pto.vreg<64xi32>
    %last = scf.for %j = %c0_i32 to %n step %c64_i32 iter_args(%acc = %first) -> (!pto.vreg<64xi32>) : i32 {
      %i = arith.index_cast %j : i32 to index
      %x = pto.vlds %p[%i] : !pto.ptr<i32, ub> -> !pto.vreg<64xi32>
      %next = pto.vadd %x, %acc, %all : !pto.vreg<64xi32>, !pto.vreg<64xi32>, !pto.mask<b32> -> !pto.vreg<64xi32>
      scf.yield %next : !pto.vreg<64xi32>
    }
    pto.vsts %last, %q[%c0], %all : !pto.vreg<64xi32>, !pto.ptr<i32, ub>, !pto.mask<b32>
  }
  return
}

// It would round differently.
// CHECK-LABEL: @float_sum(
// CHECK: %last = scf.for
// FAST-LABEL: @float_sum(
// FAST: {{%[0-9a-z_]+:[24]}} = scf.for
func.func @float_sum() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c4160 = arith.constant 4160 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %first = pto.vlds %t[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    %last = scf.for %i = %c0 to %c4160 step %c64 iter_args(%acc = %first) -> (!pto.vreg<64xf32>) {
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %next = pto.vadd %acc, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      scf.yield %next : !pto.vreg<64xf32>
    }
    pto.vsts %last, %q[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  return
}

// Each iteration stores the maximum so far.
// CHECK-LABEL: @running_maximum(
// CHECK: %last = scf.for
func.func @running_maximum() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c4160 = arith.constant 4160 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %first = pto.vlds %t[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    %last = scf.for %i = %c0 to %c4160 step %c64 iter_args(%acc = %first) -> (!pto.vreg<64xf32>) {
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %next = pto.vmax %acc, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %next, %q[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
      scf.yield %next : !pto.vreg<64xf32>
    }
    pto.vsts %last, %q[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  return
}

// The mask zeroes lanes in each iteration.
// CHECK-LABEL: @masked(
// CHECK: %last = scf.for
func.func @masked() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c4160 = arith.constant 4160 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !pto.ptr<f32, ub>
  %at_q = arith.constant 65536 : i64
  %q = pto.castptr %at_q : i64 -> !pto.ptr<f32, ub>
  %at_t = arith.constant 131072 : i64
  %t = pto.castptr %at_t : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %half = pto.pset_b32 "PAT_H" : !pto.mask<b32>
    %first = pto.vlds %t[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    %last = scf.for %i = %c0 to %c4160 step %c64 iter_args(%acc = %first) -> (!pto.vreg<64xf32>) {
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %next = pto.vmax %acc, %x, %half : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      scf.yield %next : !pto.vreg<64xf32>
    }
    pto.vsts %last, %q[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  return
}
