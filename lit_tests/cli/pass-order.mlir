// RUN: ptoc-opt --fold-constants -p dead-part-elim,scope-cse --mlir-print-ir-after-all --stats %s -o %t 2>&1 | filecheck %s
// RUN: xdsl-opt -p dead-part-elim %s | filecheck --check-prefix=XDSL %s

// CHECK: IR Dump After fold-constants
// CHECK-NOT: pto.vsel
// CHECK: pto.vdintlv
// CHECK: IR Dump After dead-part-elim
// CHECK-NOT: pto.vdintlv
// CHECK: IR Dump After scope-cse

// CHECK: cycles are modelled
// CHECK-NEXT: fold-constants
// CHECK-NEXT: vector instructions in the code: 7 -> 6
// CHECK: dead-part-elim
// CHECK-NEXT: vector instructions in the code: 6 -> 3
// CHECK: scope-cse
// CHECK-NEXT: vector instructions in the code: 3 -> 3

// Stock xdsl-opt finds the passes through ptoc's entry point.
// XDSL: pto.vlds
// XDSL-NOT: pto.vdintlv
// XDSL: pto.vsts

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

func.func @k(%p: !ub, %q: !ub, %i: index, %j: index) attributes {pto.kernel} {
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %half = pto.pset_b32 "PAT_VL32" : !b32
    %x = pto.vlds %p[%i] : !ub -> !f32
    %y = pto.vlds %p[%j] : !ub -> !f32
    %chosen = pto.vsel %x, %y, %all : !f32, !f32, !b32 -> !f32
    %even, %odd = pto.vdintlv %chosen, %y : !f32, !f32 -> !f32, !f32
    %low, %high = pto.vintlv %odd, %even : !f32, !f32 -> !f32, !f32
    %max = pto.vcmax %low, %all : !f32, !b32 -> !f32
    pto.vsts %max, %q[%i], %all {dist = "1PT_B32"} : !f32, !ub, !b32
  }
  return
}
