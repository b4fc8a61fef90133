// RUN: ptoc-opt --load-pass-plugin %S/unroll_fully.py --unroll-fully --verify --split-input-file --verify-diagnostics %s | filecheck %s
// RUN: ptoc-opt --load-pass-plugin %S/unroll_fully.py -p 'unroll-fully{most=1}' --split-input-file %s | filecheck --check-prefix=OFF %s

// -----
// Each run of the inner loop pays for its start, so copies of its body are faster.
// CHECK-LABEL: @pays(
// CHECK: scf.for
// CHECK-NOT: scf.for
// CHECK-COUNT-2: pto.vabs
// OFF-LABEL: @pays(
// OFF-COUNT-2: scf.for
func.func @pays(%p: !pto.ptr<f32, ub>, %q: !pto.ptr<f32, ub>) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c4096 = arith.constant 4096 : index
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %row = %c0 to %c4096 step %c128 {
      // expected-remark @below {{unrolled to}}
      scf.for %column = %c0 to %c128 step %c64 {
        %at = arith.addi %row, %column : index
        %x = pto.vlds %p[%at] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
        %y = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
        pto.vsts %y, %q[%at], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
      }
    }
  }
  return
}

// -----
// The loop waits for its own results, so unrolling gains nothing, and is undone.
// CHECK-LABEL: @does_not_pay(
// CHECK: scf.for
// CHECK: pto.vexp
// CHECK-NOT: pto.vexp
func.func @does_not_pay(%p: !pto.ptr<f32, ub>) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i16
  %one = arith.constant 1 : i16
  %eight = arith.constant 8 : i16
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %x = pto.vlds %p[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    // expected-remark @below {{not unrolled: it is modelled at}}
    %last = scf.for %i = %zero to %eight step %one iter_args(%y = %x) -> (!pto.vreg<64xf32>) : i16 {
      %next = pto.vexp %y, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      scf.yield %next : !pto.vreg<64xf32>
    }
    pto.vsts %last, %p[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  return
}

// -----
// Unrolled, the sums would form a tree that `ptoas` rounds differently. The guard stops that.
// CHECK-LABEL: @breaks_a_limit(
// CHECK: scf.for
// CHECK: pto.vcadd
// CHECK-NOT: pto.vcadd
func.func @breaks_a_limit(%p: !pto.ptr<f32, ub>, %q: !pto.ptr<f32, ub>) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  %zero = arith.constant 0.0 : f32
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %none = pto.vbr %zero : f32 -> !pto.vreg<64xf32>
    // expected-remark @below {{not unrolled: it would leave a tree of reductions}}
    %total = scf.for %i = %c0 to %c256 step %c64 iter_args(%sum = %none) -> (!pto.vreg<64xf32>) {
      %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %part = pto.vcadd %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      %more = pto.vadd %sum, %part, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      scf.yield %more : !pto.vreg<64xf32>
    }
    pto.vsts %total, %q[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  return
}
