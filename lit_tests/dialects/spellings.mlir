// Other ways to write an op come out as PTOAS prints them.
// RUN: ptoc-opt --split-input-file %s | filecheck %s

// CHECK-LABEL: func.func @attributes(%p: !pto.ptr<f32, ub>, %g: !pto.ptr<f32, gm>, %x: index)
// CHECK-NEXT: pto.set_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID1>]
// CHECK-NEXT: pto.get_buf "PIPE_V", 1, 0
// CHECK-NEXT: %q = pto.addptr %p, %x : <f32, ub> -> <f32, ub>
func.func @attributes(%p: !pto.ptr<f32, vec>, %g: !pto.ptr<f32>, %x: index) {
  pto.set_flag["PIPE_V", #pto.pipe<PIPE_S>, "EVENT_ID1"]  // 等待搬运
  pto.get_buf "PIPE_V", 1
  %q = pto.addptr %p, %x
      : !pto.ptr<f32, ub> -> !pto.ptr<f32, ub>
  func.return
}

// -----

// CHECK: pto.vcvt %v, %m {part = "ODD", rnd = "Z", sat = "NOSAT"} : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<128xf16>
!floats = !pto.vreg<64xf32>
func.func @old_words(%v: !floats, %m: !pto.mask<b32>) {
  %h = pto.vcvt %v, %m {sat = "RS_DISABLE", round_mode = "ROUND_Z", part = "PART_ODD"} : !floats, !pto.mask<b32> -> !pto.vreg<128xf16>
  return
}

// -----

// CHECK-LABEL: func.func @locations(%x: i32) {
// CHECK-NEXT: %y = arith.addi %x, %x : i32{{$}}
// CHECK-NOT: loc(
#loc1 = loc("kernel.py":3:1)
func.func @locations(%x: i32 loc(#loc1)) {
  %y = arith.addi %x, %x : i32 loc(#loc3)
  return loc(fused<"why">[#loc1, "kernel.py":4:1 to :9])
} loc(unknown)
#loc2 = loc("y"(#loc1))
#loc3 = loc(callsite(#loc2 at #loc1))

// -----

// CHECK-LABEL: func.func @bare_result_type
// CHECK-NEXT: scf.if %c -> (i32) {
// CHECK: dense<[0.000000e+00, -0.000000e+00]> : vector<2xf16>
func.func @bare_result_type(%c: i1, %x: i32) {
  %r = scf.if %c -> i32 { scf.yield %x : i32 } else { scf.yield %x : i32 }
  %zeros = arith.constant dense<"0x00000080"> : vector<2xf16>
  return
}
