// RUN: ptoc-opt --dead-part-elim --remarks %s 2>&1 >/dev/null | filecheck --check-prefix=REMARK %s
// RUN: ptoc-opt --peephole --mlir-print-debuginfo %s > %t
// RUN: filecheck %s < %t
// RUN: ptoc-opt --mlir-print-debuginfo %t | diff %t -
// RUN: ptoc-opt %s | filecheck --check-prefix=PLAIN %s

// Reports point at the DSL's line, also through an alias that is defined at the end of the file.
// REMARK: dsl/my kernel.py:12:5: remark: removed pto.vexp
// REMARK: helper.py:3:1: remark: removed pto.vneg
// REMARK: locations.mlir:29:5: remark: removed pto.vabs

// A new op has the location of the one that it replaces. One without any has its place in the file.
// CHECK: pto.vlds {{.*}} loc("{{.*}}locations.mlir":26:5)
// CHECK: pto.vneg {{.*}} loc(callsite("helper.py":3:1 at "dsl/my kernel.py":13:5))
// CHECK: pto.vmuls {{.*}} loc("scale"("dsl/my kernel.py":15:9))
// CHECK: } loc("dsl/my kernel.py":10:1)
// PLAIN-NOT: loc(

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
#inner = loc("helper.py":3:1)
func.func @k(%p: !pto.ptr<f32, ub> loc("dsl/my kernel.py":1:1), %s: f32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !pto.ptr<f32, ub> -> !f32
    %a = pto.vexp %x, %all : !f32, !b32 -> !f32 loc("dsl/my kernel.py":12:5)
    %b = pto.vneg %x, %all : !f32, !b32 -> !f32 loc(#loc2)
    %c = pto.vabs %x, %all : !f32, !b32 -> !f32 loc(unknown)
    %wide = pto.vbr %s : f32 -> !f32
    %y = pto.vmul %x, %wide, %all : !f32, !f32, !b32 -> !f32 loc("scale"("dsl/my kernel.py":15:9))
    pto.vsts %y, %p[%c0], %all : !f32, !pto.ptr<f32, ub>, !b32
  } loc("dsl/my kernel.py":10:1)
  return
}
#loc1 = loc("dsl/my kernel.py":13:5)
#loc2 = loc(callsite(#inner at #loc1))
