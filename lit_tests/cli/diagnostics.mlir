// RUN: ptoc-opt --dead-part-elim --split-input-file --verify-diagnostics %s | filecheck %s
// RUN: not ptoc-opt --split-input-file %s 2>&1 | filecheck --check-prefix=ERRORS %s

// Each part is read on its own, and keeps its line numbers.

// ERRORS: diagnostics.mlir:10:{{[0-9]+}}: error:
func.func @undefined_value() {
  pto.vecscope {
    // expected-error @below {{%nowhere}}
    %y = pto.vbitcast %nowhere : !pto.vreg<64xf32> -> !pto.vreg<64xi32>
  }
  return
}

// -----

// CHECK-LABEL: @remarks(
// CHECK-NOT: pto.vabs
// CHECK: return
func.func @remarks(%p: !pto.ptr<f32, ub>, %i: index) {
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %x = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    // expected-remark @below {{removed pto.vabs %unread}}
    %unread = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
    // expected-remark @below {{kept pto.vintlv %low}}
    %low, %high = pto.vintlv %x, %x : !pto.vreg<64xf32>, !pto.vreg<64xf32> -> !pto.vreg<64xf32>, !pto.vreg<64xf32>
    // expected-note @below {{needed by pto.vsts}}
    pto.vsts %low, %p[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  return
}

// -----

// ERRORS: diagnostics.mlir:39:{{[0-9]+}}: error:
func.func @not_lowered(%p: !pto.ptr<f32, ub>, %i: index) {
  // expected-error @below {{--emit-vpto}}
  %x = pto.vmi.vload %p[%i] : !pto.ptr<f32, ub> -> !pto.vmi.vreg<64xf32>
  return
}
