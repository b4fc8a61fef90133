// Stock xdsl-opt finds the dialect through ptoc's entry point.
// RUN: xdsl-opt %s -p dce | filecheck %s

// CHECK-LABEL: func.func @store_zeros
// CHECK-NEXT: pto.vecscope {
// CHECK-NEXT: %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
// CHECK-NEXT: %v = pto.vbr %zero : f32 -> !pto.vreg<64xf32>
// CHECK-NEXT: pto.vsts %v, %p[%x], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
func.func @store_zeros(%p: !pto.ptr<f32, ub>, %x: index, %zero: f32) {
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %unused = pto.pset_b8 "PAT_H" : !pto.mask<b8>
    %v = pto.vbr %zero : f32 -> !pto.vreg<64xf32>
    pto.vsts %v, %p[%x], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  func.return
}
