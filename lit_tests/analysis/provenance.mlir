// RUN: ptoc-opt --print-provenance %s -o %t 2>&1 | filecheck --match-full-lines %s

!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f32 = !pto.ptr<f32, ub>
!ub_si32 = !pto.ptr<si32, ub>
!f32 = !pto.vreg<64xf32>
!i8 = !pto.vreg<256xi8>
!si32 = !pto.vreg<64xsi32>
!ui8 = !pto.vreg<256xui8>

// Part Pk puts lane i in byte 4i+k.
// CHECK-LABEL: provenance of @parts
// CHECK-NEXT: %x: all = lanes 0-63 of %x
// CHECK-NEXT: %even: all = lanes 0-62/2 of %x
// CHECK-NEXT: %odd: all = lanes 1-63/2 of %x
// CHECK-NEXT: %saturated: {{.*}}1-253/4 = pto.vcvt of lanes 1-63/2 of %x{{.*}}
// CHECK-NEXT: %wrapped: {{.*}}2-254/4 = lanes 0-63 of %x{{.*}}
func.func @parts() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %even, %odd = pto.vdintlv %x, %x : !si32, !si32 -> !si32, !si32
    %saturated = pto.vcvt %odd, %all32 {part = "P1", sat = "SAT"} : !si32, !b32 -> !ui8
    %wrapped = pto.vcvt %x, %all32 {part = "P2", sat = "NOSAT"} : !si32, !b32 -> !ui8
  }
  return
}

// CHECK-LABEL: provenance of @round_trip
// CHECK-NEXT: %x: all = lanes 0-63 of %x
// CHECK-NEXT: %y: all = lanes 0-63 of %y
// CHECK-NEXT: %even: 0-127 = lanes 0-62/2 of %x; 128-255 = lanes 0-62/2 of %y
// CHECK-NEXT: %odd: 0-127 = lanes 1-63/2 of %x; 128-255 = lanes 1-63/2 of %y
// CHECK-NEXT: %low: all = lanes 0-63 of %x
// CHECK-NEXT: %high: all = lanes 0-63 of %y
func.func @round_trip() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %low, %high = pto.vintlv %even, %odd : !f32, !f32 -> !f32, !f32
  }
  return
}

// CHECK-LABEL: provenance of @masks_and_constants
// CHECK-NEXT: %x: all = lanes 0-63 of %x
// CHECK-NEXT: %y: all = lanes 0-63 of %y
// CHECK-NEXT: %some: 0-127 = pto.vexp of lanes 0-31 of %x; {{.*}}zero
// CHECK-NEXT: %chosen: 0-127 = lanes 0-31 of %x; 128-255 = lanes 32-63 of %y
// CHECK-NEXT: %unsure: all = pto.vsel of lanes 0-63 of %x
// CHECK-NEXT: %sevens: all = 7
// CHECK-NEXT: %sum: 0-3 = lanes 0 of %sum; {{.*}}zero
func.func @masks_and_constants(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c7_i8 = arith.constant 7 : i8
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %half = pto.pset_b32 "PAT_VL32" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %some = pto.vexp %x, %half : !f32, !b32 -> !f32
    %chosen = pto.vsel %x, %y, %half : !f32, !f32, !b32 -> !f32
    %unsure = pto.vsel %x, %y, %tail : !f32, !f32, !b32 -> !f32
    %sevens = pto.vdup %c7_i8, %all8 : i8, !b8 -> !i8
    %sum = pto.vcadd %x, %all32 : !f32, !b32 -> !f32
  }
  return
}

// CHECK-LABEL: provenance of @after_set_ctrl
// CHECK-NEXT: %x: all = lanes 0-63 of %x
// CHECK-NEXT: %wrapped: all = lanes all of %wrapped
func.func @after_set_ctrl(%bits: i64) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  pto.set_ctrl %bits : i64
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %wrapped = pto.vcvt %x, %all32 {part = "P0", sat = "NOSAT"} : !si32, !b32 -> !ui8
  }
  return
}
