// RUN: ptoc-opt --dead-part-elim --verify %s -o %t
// RUN: filecheck --check-prefixes=CHECK,HAS %s < %t
// RUN: filecheck --check-prefixes=CHECK,GONE %s < %t
// RUN: ptoc-opt --dead-part-elim %t | diff %t -

// Split, cast and merge trees. HAS lines name what must be left, and GONE lines what must not.

!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f16 = !pto.ptr<f16, ub>
!ub_f32 = !pto.ptr<f32, ub>
!ub_f8E4M3FN = !pto.ptr<f8E4M3FN, ub>
!ub_si32 = !pto.ptr<si32, ub>
!ub_ui16 = !pto.ptr<ui16, ub>
!ub_ui8 = !pto.ptr<ui8, ub>
!f16 = !pto.vreg<128xf16>
!f32 = !pto.vreg<64xf32>
!f8E4M3FN = !pto.vreg<256xf8E4M3FN>
!si32 = !pto.vreg<64xsi32>
!ui16 = !pto.vreg<128xui16>
!ui8 = !pto.vreg<256xui8>

// A wrapping cast is only a view of the low bytes, so the mask names those.
// CHECK-LABEL: @histogram_of_wrapped_values(
// HAS-DAG: "PAT_{{M4|ALL}}"
// HAS-DAG: pto.dhistv2
// GONE-NOT: pto.{{vdintlv|vor|vcvt}}
// GONE-NOT: PAT_VL64
func.func @histogram_of_wrapped_values() attributes {pto.kernel} {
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
    %part0 = pto.vcvt %in0, %all32 {part = "P0", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %part1 = pto.vcvt %in1, %all32 {part = "P1", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %part2 = pto.vcvt %in2, %all32 {part = "P2", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %part3 = pto.vcvt %in3, %all32 {part = "P3", sat = "NOSAT"} : !si32, !b32 -> !ui8
    %or1 = pto.vor %part0, %part1, %all8 : !ui8, !ui8, !b8 -> !ui8
    %or2 = pto.vor %or1, %part2, %all8 : !ui8, !ui8, !b8 -> !ui8
    %bytes = pto.vor %or2, %part3, %all8 : !ui8, !ui8, !b8 -> !ui8
    %more = pto.dhistv2 %bins, %bytes, %first, %c0_i32 : !ui16, !ui8, !b8, i32 -> !ui16
    pto.vsts %more, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// CHECK-LABEL: @histogram_of_saturated_values(
// HAS-DAG: pto.vcvt %x, {{.*}}sat = "SAT"
// GONE-NOT: pto.{{vdintlv|vor}}
// GONE-NOT: part = "P{{[123]}}"
func.func @histogram_of_saturated_values() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1_i32 = arith.constant 1 : i32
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
    %more = pto.chistv2 %bins, %bytes, %first, %c1_i32 : !ui16, !ui8, !b8, i32 -> !ui16
    pto.vsts %more, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// CHECK-LABEL: @histogram_with_a_run_time_tail(
// HAS-DAG: pto.plt_b32 %n
// GONE-NOT: pto.{{vdintlv|vor}}
func.func @histogram_with_a_run_time_tail(%n: i32) attributes {pto.kernel} {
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
    %tail, %left = pto.plt_b8 %n : i32 -> !b8, i32
    %active = pto.pand %tail, %first, %all8 : !b8, !b8, !b8 -> !b8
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
    %more = pto.dhistv2 %bins, %bytes, %active, %c0_i32 : !ui16, !ui8, !b8, i32 -> !ui16
    pto.vsts %more, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// Past lane 63 this one counts the values again.
// CHECK-LABEL: @histogram_with_an_unbounded_tail(
// HAS-DAG: pto.dhistv2 %bins, %{{.*}}, %tail
// HAS-DAG: pto.vdintlv
func.func @histogram_with_an_unbounded_tail(%n: i32) attributes {pto.kernel} {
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
    %tail, %left = pto.plt_b8 %n : i32 -> !b8, i32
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
    %more = pto.dhistv2 %bins, %bytes, %tail, %c0_i32 : !ui16, !ui8, !b8, i32 -> !ui16
    pto.vsts %more, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// Predicate ops spread the mask out to where the values fall.
// CHECK-LABEL: @histogram_under_a_mask_from_data(
// HAS-DAG: pto.{{pintlv_b8|punpack}} %chosen
// GONE-NOT: pto.{{vor|vpack|vdintlv}}
func.func @histogram_under_a_mask_from_data() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c0_i32 = arith.constant 0 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  %at_r = arith.constant 32768 : i64
  %r = pto.castptr %at_r : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %a = pto.vlds %r[%c0] : !ub_ui8 -> !ui8
    %b = pto.vlds %r[%c256] : !ub_ui8 -> !ui8
    %chosen = pto.vcmp %a, %b, %first, "lt" : !ui8, !ui8, !b8 -> !b8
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
    %more = pto.dhistv2 %bins, %bytes, %chosen, %c0_i32 : !ui16, !ui8, !b8, i32 -> !ui16
    pto.vsts %more, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// The second reader needs the bytes in order.
// CHECK-LABEL: @histogram_and_a_store(
// HAS-DAG: pto.{{vpack|vdintlv}}
// HAS-DAG: pto.{{vpack|vdintlv}}
// GONE-NOT: pto.vor
func.func @histogram_and_a_store() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui16
  %at_r = arith.constant 32768 : i64
  %r = pto.castptr %at_r : i64 -> !ub_ui8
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
    pto.vsts %bytes, %r[%c0], %first : !ui8, !ub_ui8, !b8
  }
  return
}

// CHECK-LABEL: @narrowing_4_to_1(
// HAS-DAG: pto.vcvt %x
// GONE-NOT: pto.vor
// GONE-NOT: part = "P{{[123]}}"
func.func @narrowing_4_to_1() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f8E4M3FN
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %x : !f32, !f32 -> !f32, !f32
    %in0, %in2 = pto.vdintlv %even, %even : !f32, !f32 -> !f32, !f32
    %in1, %in3 = pto.vdintlv %odd, %odd : !f32, !f32 -> !f32, !f32
    %part0 = pto.vcvt %in0, %all32 {part = "P0", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f8E4M3FN
    %part1 = pto.vcvt %in1, %all32 {part = "P1", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f8E4M3FN
    %part2 = pto.vcvt %in2, %all32 {part = "P2", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f8E4M3FN
    %part3 = pto.vcvt %in3, %all32 {part = "P3", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f8E4M3FN
    %or1 = pto.vor %part0, %part1, %all8 : !f8E4M3FN, !f8E4M3FN, !b8 -> !f8E4M3FN
    %or2 = pto.vor %or1, %part2, %all8 : !f8E4M3FN, !f8E4M3FN, !b8 -> !f8E4M3FN
    %bytes = pto.vor %or2, %part3, %all8 : !f8E4M3FN, !f8E4M3FN, !b8 -> !f8E4M3FN
    pto.vsts %bytes, %q[%c0], %first : !f8E4M3FN, !ub_f8E4M3FN, !b8
  }
  return
}

// CHECK-LABEL: @narrowing_2_to_1(
// HAS-DAG: pto.vcvt %x
// GONE-NOT: pto.vor
// GONE-NOT: part = "ODD"
func.func @narrowing_2_to_1() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %first = pto.pset_b16 "PAT_VL64" : !b16
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %x : !f32, !f32 -> !f32, !f32
    %part0 = pto.vcvt %even, %all32 {part = "EVEN", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %part1 = pto.vcvt %odd, %all32 {part = "ODD", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %halves = pto.vor %part0, %part1, %all16 : !f16, !f16, !b16 -> !f16
    pto.vsts %halves, %q[%c0], %first : !f16, !ub_f16, !b16
  }
  return
}

// Every byte is read, and is another value.
// CHECK-LABEL: @narrowing_of_two_full_registers(
// HAS-DAG: pto.vcvt
// HAS-DAG: pto.vcvt
// HAS-DAG: pto.{{vdintlv|vpack}}
func.func @narrowing_of_two_full_registers() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %part0 = pto.vcvt %even, %all32 {part = "EVEN", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %part1 = pto.vcvt %odd, %all32 {part = "ODD", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %halves = pto.vor %part0, %part1, %all16 : !f16, !f16, !b16 -> !f16
    pto.vsts %halves, %q[%c0], %all16 : !f16, !ub_f16, !b16
  }
  return
}

// CHECK-LABEL: @parts_that_round_differently(
// HAS-DAG: rnd = "R"
// HAS-DAG: rnd = "Z"
func.func @parts_that_round_differently() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %first = pto.pset_b16 "PAT_VL64" : !b16
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %x : !f32, !f32 -> !f32, !f32
    %part0 = pto.vcvt %even, %all32 {part = "EVEN", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %part1 = pto.vcvt %odd, %all32 {part = "ODD", rnd = "Z", sat = "SAT"} : !f32, !b32 -> !f16
    %halves = pto.vor %part0, %part1, %all16 : !f16, !f16, !b16 -> !f16
    pto.vsts %halves, %q[%c0], %first : !f16, !ub_f16, !b16
  }
  return
}

// CHECK-LABEL: @widening_1_to_2(
// HAS-DAG: pto.vcvt
// GONE-NOT: part = "ODD"
func.func @widening_1_to_2() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub_f16 -> !f16
    %even = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %odd = pto.vcvt %x, %all16 {part = "ODD"} : !f16, !b16 -> !f32
    %low, %high = pto.vintlv %even, %odd : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @widening_with_both_halves_read(
// HAS-DAG: part = "EVEN"
// HAS-DAG: part = "ODD"
// HAS-DAG: pto.vintlv
func.func @widening_with_both_halves_read() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub_f16 -> !f16
    %even = pto.vcvt %x, %all16 {part = "EVEN"} : !f16, !b16 -> !f32
    %odd = pto.vcvt %x, %all16 {part = "ODD"} : !f16, !b16 -> !f32
    %low, %high = pto.vintlv %even, %odd : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %high, %q[%c64], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @widening_1_to_4(
// HAS-DAG: pto.vcvt
// GONE-NOT: part = "P{{[123]}}"
func.func @widening_1_to_4() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f8E4M3FN
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %x = pto.vlds %p[%c0] : !ub_f8E4M3FN -> !f8E4M3FN
    %part0 = pto.vcvt %x, %all8 {part = "P0"} : !f8E4M3FN, !b8 -> !f32
    %part1 = pto.vcvt %x, %all8 {part = "P1"} : !f8E4M3FN, !b8 -> !f32
    %part2 = pto.vcvt %x, %all8 {part = "P2"} : !f8E4M3FN, !b8 -> !f32
    %part3 = pto.vcvt %x, %all8 {part = "P3"} : !f8E4M3FN, !b8 -> !f32
    %even, %even_high = pto.vintlv %part0, %part2 : !f32, !f32 -> !f32, !f32
    %odd, %odd_high = pto.vintlv %part1, %part3 : !f32, !f32 -> !f32, !f32
    %low, %high = pto.vintlv %even, %odd : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Under this mask only even lanes are stored.
// CHECK-LABEL: @merge_arm_that_no_lane_reads(
// HAS-DAG: pto.vcvt %x
// GONE-NOT: pto.vor
// GONE-NOT: %y
func.func @merge_arm_that_no_lane_reads() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %fourth = pto.pset_b16 "PAT_M4" : !b16
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %part0 = pto.vcvt %x, %all32 {part = "EVEN", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %part1 = pto.vcvt %y, %all32 {part = "ODD", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %halves = pto.vor %part0, %part1, %all16 : !f16, !f16, !b16 -> !f16
    pto.vsts %halves, %q[%c0], %fourth : !f16, !ub_f16, !b16
  }
  return
}

// CHECK-LABEL: @merge_arm_under_a_run_time_mask(
// HAS-DAG: pto.vcvt %x
// HAS-DAG: pto.vcvt %y
// HAS-DAG: pto.vor
func.func @merge_arm_under_a_run_time_mask(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %tail, %left = pto.plt_b16 %n : i32 -> !b16, i32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %part0 = pto.vcvt %x, %all32 {part = "EVEN", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %part1 = pto.vcvt %y, %all32 {part = "ODD", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %halves = pto.vor %part0, %part1, %all16 : !f16, !f16, !b16 -> !f16
    pto.vsts %halves, %q[%c0], %tail : !f16, !ub_f16, !b16
  }
  return
}

// CHECK-LABEL: @shuffle_and_its_inverse(
// GONE-NOT: pto.{{vintlv|vdintlv}}
func.func @shuffle_and_its_inverse() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %low, %high = pto.vintlv %even, %odd : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %high, %q[%c64], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @shuffle_with_its_operands_swapped(
// HAS-DAG: pto.vdintlv
// HAS-DAG: pto.vintlv
func.func @shuffle_with_its_operands_swapped() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %low, %high = pto.vintlv %odd, %even : !f32, !f32 -> !f32, !f32
    pto.vsts %low, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %high, %q[%c64], %all32 : !f32, !ub_f32, !b32
  }
  return
}
