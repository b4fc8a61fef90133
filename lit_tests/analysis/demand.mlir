// RUN: ptoc-opt --print-demand %s -o %t 2>&1 | filecheck --match-full-lines %s

!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f32 = !pto.ptr<f32, ub>
!ub_si32 = !pto.ptr<si32, ub>
!ub_ui16 = !pto.ptr<ui16, ub>
!ub_ui8 = !pto.ptr<ui8, ub>
!f32 = !pto.vreg<64xf32>
!si32 = !pto.vreg<64xsi32>
!ui16 = !pto.vreg<128xui16>
!ui8 = !pto.vreg<256xui8>

// CHECK-LABEL: demand of @shuffle
// CHECK-NEXT: %all32: 0-252/4
// CHECK-NEXT: %a: 0-127
// CHECK-NEXT: %b: 0-127
// CHECK-NEXT: %low: all
// CHECK-NEXT: %high: none
func.func @shuffle() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %a = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %b = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %low, %high = pto.vintlv %a, %b : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %p[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Each part supplies 16 of the 64 bytes that the histogram reads: none is dead.
// CHECK-LABEL: demand of @every_part_is_read
// CHECK-NEXT: %all32: 0-60/4
// CHECK-NEXT: %all16: 0-254/2
// CHECK-NEXT: %all8: 0-63
// CHECK-NEXT: %first: all
// CHECK-NEXT: %bins: all
// CHECK-NEXT: %x: all
// CHECK-NEXT: %even: 0-127
// CHECK-NEXT: %odd: 0-127
// CHECK-NEXT: %in0: 0-63
// CHECK-NEXT: %in2: 0-63
// CHECK-NEXT: %in1: 0-63
// CHECK-NEXT: %in3: 0-63
// CHECK-NEXT: %part0: 0-63
// CHECK-NEXT: %part1: 0-63
// CHECK-NEXT: %part2: 0-63
// CHECK-NEXT: %part3: 0-63
// CHECK-NEXT: %or1: 0-63
// CHECK-NEXT: %or2: 0-63
// CHECK-NEXT: %bytes: 0-63
// CHECK-NEXT: %more: all
func.func @every_part_is_read() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %bins = pto.vlds %q[%c0] : !ub_ui16 -> !ui16
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %even, %odd = pto.vdintlv %x, %x : !si32, !si32 -> !si32, !si32
    %in0, %in2 = pto.vdintlv %even, %even : !si32, !si32 -> !si32, !si32
    %in1, %in3 = pto.vdintlv %odd, %odd : !si32, !si32 -> !si32, !si32
    %part0 = pto.vcvt %in0, %all32 {part = "P0", sat = "SAT"} : !si32, !b32 -> !ui8
    %part1 = pto.vcvt %in1, %all32 {part = "P1", sat = "SAT"} : !si32, !b32 -> !ui8
    %part2 = pto.vcvt %in2, %all32 {part = "P2", sat = "SAT"} : !si32, !b32 -> !ui8
    %part3 = pto.vcvt %in3, %all32 {part = "P3", sat = "SAT"} : !si32, !b32 -> !ui8
    %or1 = pto.vor %part0, %part1, %all8 : !ui8, !ui8, !b8 -> !ui8
    %or2 = pto.vor %or1, %part2, %all8 : !ui8, !ui8, !b8 -> !ui8
    %bytes = pto.vor %or2, %part3, %all8 : !ui8, !ui8, !b8 -> !ui8
    %more = pto.dhistv2 %bins, %bytes, %first, %c0_i32 : !ui16, !ui8, !b8, i32 -> !ui16
    pto.vsts %more, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// CHECK-LABEL: demand of @casts
// CHECK-NEXT: %all32: 0
// CHECK-NEXT: %two: all
// CHECK-NEXT: %x: 0
// CHECK-NEXT: %y: 0-3
// CHECK-NEXT: %wrapped: 0-1
// CHECK-NEXT: %saturated: 0-1
func.func @casts() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %two = pto.pset_b8 "PAT_VL2" : !b8
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %y = pto.vlds %p[%c64] : !ub_si32 -> !si32
    %wrapped = pto.vcvt %x, %all32 {part = "P0", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %saturated = pto.vcvt %y, %all32 {part = "P0", sat = "SAT"} : !si32, !b32 -> !ui8
    pto.vsts %wrapped, %q[%c0], %two : !ui8, !ub_ui8, !b8
    pto.vsts %saturated, %q[%c256], %two : !ui8, !ub_ui8, !b8
  }
  return
}

// CHECK-LABEL: demand of @stores
// CHECK-NEXT: %none: all
// CHECK-NEXT: %tail: 0-252/4
// CHECK-NEXT: %unwritten: none
// CHECK-NEXT: %one_point: 0-3
// CHECK-NEXT: %paired: all
// CHECK-NEXT: %under_a_tail: all
func.func @stores(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c192 = arith.constant 192 : index
  %c256 = arith.constant 256 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %none = pto.pset_b32 "PAT_ALLF" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %unwritten = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %one_point = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %paired = pto.vlds %p[%c128] : !ub_f32 -> !f32
    %under_a_tail = pto.vlds %p[%c192] : !ub_f32 -> !f32
    pto.vsts %unwritten, %q[%c0], %none : !f32, !ub_f32, !b32
    pto.vsts %one_point, %q[%c64], %none {dist = "1PT_B32"} : !f32, !ub_f32, !b32
    pto.vstsx2 %paired, %paired, %q[%c128], "INTLV_B32", %none : !f32, !f32, !ub_f32, index, !b32
    pto.vsts %under_a_tail, %q[%c256], %tail : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: demand of @groups
// CHECK-NEXT: %all32: 0-60/4
// CHECK-NEXT: %two: 0-252/4
// CHECK-NEXT: %x: 0-63
// CHECK-NEXT: %maxima: 0-7
func.func @groups() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %two = pto.pset_b32 "PAT_VL2" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %maxima = pto.vcgmax %x, %all32 : !f32, !b32 -> !f32
    pto.vsts %maxima, %q[%c0], %two : !f32, !ub_f32, !b32
  }
  return
}

// Lane 1 comes from lane 2, which comes from lane 4, and so on into %y.
// CHECK-LABEL: demand of @fixed_point
// CHECK-NEXT: %two: 0-252/4
// CHECK-NEXT: %x: 0-11,16-19,32-35,64-67,128-131
// CHECK-NEXT: %y: 0-3
// CHECK-NEXT: %r: 0-7
// CHECK-NEXT: %a: 0-3,8-11,16-19,32-35,64-67,128-131
// CHECK-NEXT: %even: 0-11,16-19,32-35,64-67,128-131
// CHECK-NEXT: %odd: none
func.func @fixed_point(%n: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %two = pto.pset_b32 "PAT_VL2" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> (!f32) {
      %even, %odd = pto.vdintlv %a, %y : !f32, !f32 -> !f32, !f32
      scf.yield %even : !f32
    }
    pto.vsts %r, %q[%c0], %two : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: demand of @unknown_op
// CHECK-NEXT: %x: all
func.func @unknown_op() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    "acme.use"(%x) : (!f32) -> ()
  }
  return
}
