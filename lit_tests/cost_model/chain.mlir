// RUN: ptoc cost - --arg n=100 < %s | filecheck %s

// CHECK:      diagnosis: inefficient compute (Vector)
// CHECK-NEXT:   line 18: the hottest loop is limited by a chain carried between iterations; unroll
// CHECK:      18 100 7.0 7.0 0% a chain carried between iterations, 7 cycles long: %scaled -> %next
// CHECK:      assumptions
// CHECK-NEXT:   line 26: vendor.trace has no timing

module attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
  func.func @horner(%n: index) attributes {pto.entry} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %base = arith.constant 0 : i64
    %ub = pto.castptr %base : i64 -> !pto.ptr<f32, ub>
    pto.vecscope {
      %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
      %x = pto.vlds %ub[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> (!pto.vreg<64xf32>) {
        %scaled = pto.vmul %sum, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
        %next = pto.vadd %scaled, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
        scf.yield %next : !pto.vreg<64xf32>
      }
      pto.vsts %y, %ub[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
    pto.barrier <PIPE_ALL>
    "vendor.trace"() : () -> ()
    return
  }
}
