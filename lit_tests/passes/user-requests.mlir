// RUN: ptoc-opt -O %s -o %t
// RUN: filecheck --check-prefixes=CHECK,HAS %s < %t
// RUN: filecheck --check-prefixes=CHECK,GONE %s < %t
// RUN: ptoc verify --trials 4 %s %t
// RUN: ptoc-opt -O %t | diff %t -

// The kinds of wasted work that PTOAS users report, each as emitted, and the form that they want.

!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f16 = !pto.ptr<f16, ub>
!ub_f32 = !pto.ptr<f32, ub>
!ub_f8E4M3FN = !pto.ptr<f8E4M3FN, ub>
!ub_i32 = !pto.ptr<i32, ub>
!ub_si32 = !pto.ptr<si32, ub>
!ub_ui16 = !pto.ptr<ui16, ub>
!ub_ui32 = !pto.ptr<ui32, ub>
!ub_ui8 = !pto.ptr<ui8, ub>
!f16 = !pto.vreg<128xf16>
!f32 = !pto.vreg<64xf32>
!f8E4M3FN = !pto.vreg<256xf8E4M3FN>
!i32 = !pto.vreg<64xi32>
!si32 = !pto.vreg<64xsi32>
!ui16 = !pto.vreg<128xui16>
!ui32 = !pto.vreg<64xui32>
!ui8 = !pto.vreg<256xui8>

// Cast trees: each part is used where it is.
// CHECK-LABEL: @cast_tree(
// HAS-DAG: pto.vcvt %x
// GONE-NOT: pto.{{vor|vdintlv|vpack}}
func.func @cast_tree() attributes {pto.kernel} {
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

// CHECK-LABEL: @parts_merged_and_split_again(
// HAS-DAG: pto.vcvt %x
// HAS-DAG: pto.vcvt %y
// GONE-NOT: pto.vor
func.func @parts_merged_and_split_again() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c512] : !ub_f32 -> !f32
    %part0 = pto.vcvt %x, %all32 {part = "P0", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f8E4M3FN
    %part1 = pto.vcvt %y, %all32 {part = "P1", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f8E4M3FN
    %merged = pto.vor %part0, %part1, %all8 : !f8E4M3FN, !f8E4M3FN, !b8 -> !f8E4M3FN
    %a = pto.vcvt %merged, %all8 {part = "P0"} : !f8E4M3FN, !b8 -> !f32
    %b = pto.vcvt %merged, %all8 {part = "P1"} : !f8E4M3FN, !b8 -> !f32
    pto.vsts %a, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %b, %q[%c512], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Shuffle round trips: plain loads, or the shuffle as a mode.
// CHECK-LABEL: @shuffle_round_trip(
// GONE-NOT: pto.{{vintlv|vdintlv}}
func.func @shuffle_round_trip() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c2048 = arith.constant 2048 : index
  %c128 = arith.constant 128 : index
  %c64 = arith.constant 64 : index
  %c3_f32 = arith.constant 3.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c2048 step %c128 {
      %next = arith.addi %i, %c64 : index
      %even, %odd = pto.vldsx2 %p[%i], "DINTLV_B32" : !ub_f32, index -> !f32, !f32
      %a = pto.vmuls %even, %c3_f32, %all32 : !f32, f32, !b32 -> !f32
      %b = pto.vmuls %odd, %c3_f32, %all32 : !f32, f32, !b32 -> !f32
      %low, %high = pto.vintlv %a, %b : !f32, !f32 -> !f32, !f32
      pto.vsts %low, %q[%i], %all32 : !f32, !ub_f32, !b32
      pto.vsts %high, %q[%next], %all32 : !f32, !ub_f32, !b32
    }
  }
  return
}

// CHECK-LABEL: @shuffle_as_a_load_mode(
// HAS-DAG: DINTLV_B32
// GONE-NOT: pto.vdintlv
func.func @shuffle_as_a_load_mode() attributes {pto.kernel} {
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
    %z = pto.vsub %even, %odd, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Packing: one full register and one store, where the stores bound the loop.
// CHECK-LABEL: @four_packing_stores(
// GONE-NOT: PK4_B32
func.func @four_packing_stores() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c4096 = arith.constant 4096 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c4096 step %c64 {
      %x = pto.vlds %p[%i] : !ub_ui32 -> !ui32
      %bytes = pto.vcvt %x, %all32 {part = "P0", sat = "NOSAT"} : !ui32, !b32 -> !ui8
      pto.vsts %bytes, %q[%i], %all32 {dist = "PK4_B32"} : !ui8, !ub_ui8, !b32
    }
  }
  return
}

// And the opposite, where the merge bounds it.
// CHECK-LABEL: @merge_that_packing_stores_beat(
// HAS-DAG: dist = "PK{{.*}}"
// GONE-NOT: pto.vdintlv
func.func @merge_that_packing_stores_beat() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c4096 = arith.constant 4096 : index
  %c256 = arith.constant 256 : index
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f8E4M3FN
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all8 = pto.pset_b8 "PAT_ALL" : !b8
    scf.for %i = %c0 to %c4096 step %c256 {
      %j = arith.addi %i, %c128 : index
      %a, %b = pto.vldsx2 %p[%i], "DINTLV_B32" : !ub_f32, index -> !f32, !f32
      %c, %d = pto.vldsx2 %p[%j], "DINTLV_B32" : !ub_f32, index -> !f32, !f32
      %in0, %in2 = pto.vdintlv %a, %c : !f32, !f32 -> !f32, !f32
      %in1, %in3 = pto.vdintlv %b, %d : !f32, !f32 -> !f32, !f32
      %part0 = pto.vcvt %in0, %all32 {part = "P0", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f8E4M3FN
      %part1 = pto.vcvt %in1, %all32 {part = "P1", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f8E4M3FN
      %part2 = pto.vcvt %in2, %all32 {part = "P2", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f8E4M3FN
      %part3 = pto.vcvt %in3, %all32 {part = "P3", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f8E4M3FN
      %or1 = pto.vor %part0, %part1, %all8 : !f8E4M3FN, !f8E4M3FN, !b8 -> !f8E4M3FN
      %or2 = pto.vor %or1, %part2, %all8 : !f8E4M3FN, !f8E4M3FN, !b8 -> !f8E4M3FN
      %bytes = pto.vor %or2, %part3, %all8 : !f8E4M3FN, !f8E4M3FN, !b8 -> !f8E4M3FN
      pto.vsts %bytes, %q[%i], %all8 : !f8E4M3FN, !ub_f8E4M3FN, !b8
    }
  }
  return
}

// CHECK-LABEL: @casts_that_change_no_needed_bit(
// HAS-DAG: pto.vbitcast
// GONE-NOT: pto.vcvt
func.func @casts_that_change_no_needed_bit() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c3_i16 = arith.constant 3 : i16
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui16
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] {dist = "UNPK_B16"} : !ub_ui16 -> !ui16
    %words = pto.vcvt %x, %all16 {part = "EVEN"} : !ui16, !b16 -> !ui32
    %shifted = pto.vshrs %words, %c3_i16, %all32 : !ui32, i16, !b32 -> !ui32
    %bytes = pto.vcvt %shifted, %all32 {part = "P0", sat = "NOSAT"} : !ui32, !b32 -> !ui8
    pto.vsts %bytes, %q[%c0], %all32 {dist = "PK4_B32"} : !ui8, !ub_ui8, !b32
  }
  return
}

// Reduction clean-up: the reduction and a one-point store.
// CHECK-LABEL: @reduction_clean_up(
// HAS-DAG: pto.vsts %max, {{.*}}1PT_B32
// GONE-NOT: pto.{{vdup|vmax|vsel}}
func.func @reduction_clean_up() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  %lowest = arith.constant 0xFF800000 : f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %one = pto.pset_b32 "PAT_VL1" : !b32
    %neutral = pto.vdup %lowest, %all32 : f32, !b32 -> !f32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %max = pto.vcmax %x, %all32 : !f32, !b32 -> !f32
    %combined = pto.vmax %max, %neutral, %one : !f32, !f32, !b32 -> !f32
    %padded = pto.vsel %combined, %neutral, %one : !f32, !f32, !b32 -> !f32
    %everywhere = pto.vdup %padded, %all32 {position = "LOWEST"} : !f32, !b32 -> !f32
    pto.vsts %everywhere, %q[%c3], %all32 {dist = "1PT_B32"} : !f32, !ub_f32, !b32
  }
  return
}

// Zero is not neutral: the sum may be -0.0. Only the broadcast goes.
// CHECK-LABEL: @float_sum_plus_zero(
// HAS-DAG: pto.vadds %sum
// GONE-NOT: pto.vdup
func.func @float_sum_plus_zero() attributes {pto.kernel} {
  %c0_f32 = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %one = pto.pset_b32 "PAT_VL1" : !b32
    %zero = pto.vdup %c0_f32, %all32 : f32, !b32 -> !f32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %sum = pto.vcadd %x, %all32 : !f32, !b32 -> !f32
    %combined = pto.vadd %sum, %zero, %one : !f32, !f32, !b32 -> !f32
    pto.vsts %combined, %q[%c3], %all32 {dist = "1PT_B32"} : !f32, !ub_f32, !b32
  }
  return
}

// Broadcasts: E2B and BRC loads, or a move between registers.
// CHECK-LABEL: @gather_with_constant_indices(
// HAS-DAG: E2B_B32
// GONE-NOT: pto.{{vgather2|vci}}
func.func @gather_with_constant_indices() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c3_i16 = arith.constant 3 : i16
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !i32
    %block = pto.vshrs %lane, %c3_i16, %all32 : !i32, i16, !b32 -> !i32
    %x = pto.vgather2 %p, %block, %all32 : !ub_f32, !i32, !b32 -> !f32
    pto.vsts %x, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @vselr_with_constant_indices(
// HAS-DAG: BRC_B32
// GONE-NOT: pto.{{vselr|vdup}}
func.func @vselr_with_constant_indices() attributes {pto.kernel} {
  %c5_i32 = arith.constant 5 : i32
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %fifth = pto.vdup %c5_i32, %all32 : i32, !b32 -> !i32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vselr %x, %fifth : !f32, !i32 -> !f32
    pto.vsts %y, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @broadcast_through_ub(
// HAS-DAG: pto.vdup %max
// GONE-NOT: {{BRC_B32|mem_bar}}
func.func @broadcast_through_ub() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  %at_r = arith.constant 32768 : i64
  %r = pto.castptr %at_r : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %max = pto.vcmax %x, %all32 : !f32, !b32 -> !f32
    pto.vsts %max, %r[%c0], %all32 {dist = "1PT_B32"} : !f32, !ub_f32, !b32
    pto.mem_bar "VST_VLD"
    %everywhere = pto.vlds %r[%c0] {dist = "BRC_B32"} : !ub_f32 -> !f32
    %y = pto.vsub %x, %everywhere, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @scalar_and_fused_forms(
// HAS-DAG: pto.vmuls %x, %scale
// HAS-DAG: pto.vexpdif
// GONE-NOT: pto.{{vdup|vsub|vexp }}
func.func @scalar_and_fused_forms(%scale: f32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c512] : !ub_f32 -> !f32
    %scales = pto.vdup %scale, %all32 : f32, !b32 -> !f32
    %scaled = pto.vmul %x, %scales, %all32 : !f32, !f32, !b32 -> !f32
    %difference = pto.vsub %scaled, %y, %all32 : !f32, !f32, !b32 -> !f32
    %e = pto.vexp %difference, %all32 : !f32, !b32 -> !f32
    pto.vsts %e, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Predicates: a `plt` that is always full, a `pintlv` of constants, an equal mask built twice.
// CHECK-LABEL: @predicates(
// HAS-DAG: "PAT_VL16"
// HAS-DAG: pto.plt_b32 %n
// GONE-NOT: {{pintlv|plt_b32 %c64|%again}}
func.func @predicates(%n: i32) attributes {pto.kernel} {
  %c64_i32 = arith.constant 64 : i32
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c1024 = arith.constant 1024 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %full, %nothing = pto.plt_b32 %c64_i32 : i32 -> !b32, i32
    %eight = pto.pset_b32 "PAT_VL8" : !b32
    %low, %high = pto.pintlv_b32 %eight, %eight : !b32, !b32 -> !b32, !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %again, %rest = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vexp %x, %tail : !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %full : !f32, !ub_f32, !b32
    pto.vsts %y, %q[%c512], %low : !f32, !ub_f32, !b32
    pto.vsts %x, %q[%c1024], %again : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @tail_that_a_loop_counts_down(
// GONE-NOT: pto.plt
func.func @tail_that_a_loop_counts_down() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c64 = arith.constant 64 : index
  %c1024_i32 = arith.constant 1024 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %r = scf.for %i = %c0 to %c1024 step %c64 iter_args(%count = %c1024_i32) -> (i32) {
      %tail, %left = pto.plt_b32 %count : i32 -> !b32, i32
      %x = pto.vlds %p[%i] : !ub_f32 -> !f32
      %y = pto.vexp %x, %tail : !f32, !b32 -> !f32
      pto.vsts %y, %q[%i], %tail : !f32, !ub_f32, !b32
      scf.yield %left : i32
    }
  }
  return
}

// Address arithmetic: once, before the loop.
// CHECK-LABEL: @address_arithmetic(
// HAS: arith.muli %row
// HAS: scf.for
// HAS-NOT: arith.muli %row
func.func @address_arithmetic(%row: index, %n: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %n step %c64 {
      %base = arith.muli %row, %c64 : index
      %at = arith.addi %base, %i : index
      %x = pto.vlds %p[%at] : !ub_f32 -> !f32
      %same_base = arith.muli %row, %c64 : index
      %same_at = arith.addi %same_base, %i : index
      pto.vsts %x, %q[%same_at], %all32 : !f32, !ub_f32, !b32
    }
  }
  return
}

// Ordering: a chain becomes a tree.
// CHECK-LABEL: @long_dependent_chain(
// HAS-DAG: pto.vmax %{{a, %b|b, %a}}
// HAS-DAG: pto.vmax %{{c, %d|d, %c}}
func.func @long_dependent_chain() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c192 = arith.constant 192 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %a = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %b = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %c = pto.vlds %p[%c128] : !ub_f32 -> !f32
    %d = pto.vlds %p[%c192] : !ub_f32 -> !f32
    %ab = pto.vmax %a, %b, %all32 : !f32, !f32, !b32 -> !f32
    %abc = pto.vmax %ab, %c, %all32 : !f32, !f32, !b32 -> !f32
    %abcd = pto.vmax %abc, %d, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %abcd, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Pressure: 36 vectors are live as written, so a sum must start before the last load.
// CHECK-LABEL: @spills(
// HAS: pto.vadd
// HAS: %x35 = pto.vlds
func.func @spills() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c192 = arith.constant 192 : index
  %c256 = arith.constant 256 : index
  %c320 = arith.constant 320 : index
  %c384 = arith.constant 384 : index
  %c448 = arith.constant 448 : index
  %c512 = arith.constant 512 : index
  %c576 = arith.constant 576 : index
  %c640 = arith.constant 640 : index
  %c704 = arith.constant 704 : index
  %c768 = arith.constant 768 : index
  %c832 = arith.constant 832 : index
  %c896 = arith.constant 896 : index
  %c960 = arith.constant 960 : index
  %c1024 = arith.constant 1024 : index
  %c1088 = arith.constant 1088 : index
  %c1152 = arith.constant 1152 : index
  %c1216 = arith.constant 1216 : index
  %c1280 = arith.constant 1280 : index
  %c1344 = arith.constant 1344 : index
  %c1408 = arith.constant 1408 : index
  %c1472 = arith.constant 1472 : index
  %c1536 = arith.constant 1536 : index
  %c1600 = arith.constant 1600 : index
  %c1664 = arith.constant 1664 : index
  %c1728 = arith.constant 1728 : index
  %c1792 = arith.constant 1792 : index
  %c1856 = arith.constant 1856 : index
  %c1920 = arith.constant 1920 : index
  %c1984 = arith.constant 1984 : index
  %c2048 = arith.constant 2048 : index
  %c2112 = arith.constant 2112 : index
  %c2176 = arith.constant 2176 : index
  %c2240 = arith.constant 2240 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x0 = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %x1 = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %x2 = pto.vlds %p[%c128] : !ub_f32 -> !f32
    %x3 = pto.vlds %p[%c192] : !ub_f32 -> !f32
    %x4 = pto.vlds %p[%c256] : !ub_f32 -> !f32
    %x5 = pto.vlds %p[%c320] : !ub_f32 -> !f32
    %x6 = pto.vlds %p[%c384] : !ub_f32 -> !f32
    %x7 = pto.vlds %p[%c448] : !ub_f32 -> !f32
    %x8 = pto.vlds %p[%c512] : !ub_f32 -> !f32
    %x9 = pto.vlds %p[%c576] : !ub_f32 -> !f32
    %x10 = pto.vlds %p[%c640] : !ub_f32 -> !f32
    %x11 = pto.vlds %p[%c704] : !ub_f32 -> !f32
    %x12 = pto.vlds %p[%c768] : !ub_f32 -> !f32
    %x13 = pto.vlds %p[%c832] : !ub_f32 -> !f32
    %x14 = pto.vlds %p[%c896] : !ub_f32 -> !f32
    %x15 = pto.vlds %p[%c960] : !ub_f32 -> !f32
    %x16 = pto.vlds %p[%c1024] : !ub_f32 -> !f32
    %x17 = pto.vlds %p[%c1088] : !ub_f32 -> !f32
    %x18 = pto.vlds %p[%c1152] : !ub_f32 -> !f32
    %x19 = pto.vlds %p[%c1216] : !ub_f32 -> !f32
    %x20 = pto.vlds %p[%c1280] : !ub_f32 -> !f32
    %x21 = pto.vlds %p[%c1344] : !ub_f32 -> !f32
    %x22 = pto.vlds %p[%c1408] : !ub_f32 -> !f32
    %x23 = pto.vlds %p[%c1472] : !ub_f32 -> !f32
    %x24 = pto.vlds %p[%c1536] : !ub_f32 -> !f32
    %x25 = pto.vlds %p[%c1600] : !ub_f32 -> !f32
    %x26 = pto.vlds %p[%c1664] : !ub_f32 -> !f32
    %x27 = pto.vlds %p[%c1728] : !ub_f32 -> !f32
    %x28 = pto.vlds %p[%c1792] : !ub_f32 -> !f32
    %x29 = pto.vlds %p[%c1856] : !ub_f32 -> !f32
    %x30 = pto.vlds %p[%c1920] : !ub_f32 -> !f32
    %x31 = pto.vlds %p[%c1984] : !ub_f32 -> !f32
    %x32 = pto.vlds %p[%c2048] : !ub_f32 -> !f32
    %x33 = pto.vlds %p[%c2112] : !ub_f32 -> !f32
    %x34 = pto.vlds %p[%c2176] : !ub_f32 -> !f32
    %x35 = pto.vlds %p[%c2240] : !ub_f32 -> !f32
    %s1 = pto.vadd %x0, %x1, %all32 : !f32, !f32, !b32 -> !f32
    %s2 = pto.vadd %s1, %x2, %all32 : !f32, !f32, !b32 -> !f32
    %s3 = pto.vadd %s2, %x3, %all32 : !f32, !f32, !b32 -> !f32
    %s4 = pto.vadd %s3, %x4, %all32 : !f32, !f32, !b32 -> !f32
    %s5 = pto.vadd %s4, %x5, %all32 : !f32, !f32, !b32 -> !f32
    %s6 = pto.vadd %s5, %x6, %all32 : !f32, !f32, !b32 -> !f32
    %s7 = pto.vadd %s6, %x7, %all32 : !f32, !f32, !b32 -> !f32
    %s8 = pto.vadd %s7, %x8, %all32 : !f32, !f32, !b32 -> !f32
    %s9 = pto.vadd %s8, %x9, %all32 : !f32, !f32, !b32 -> !f32
    %s10 = pto.vadd %s9, %x10, %all32 : !f32, !f32, !b32 -> !f32
    %s11 = pto.vadd %s10, %x11, %all32 : !f32, !f32, !b32 -> !f32
    %s12 = pto.vadd %s11, %x12, %all32 : !f32, !f32, !b32 -> !f32
    %s13 = pto.vadd %s12, %x13, %all32 : !f32, !f32, !b32 -> !f32
    %s14 = pto.vadd %s13, %x14, %all32 : !f32, !f32, !b32 -> !f32
    %s15 = pto.vadd %s14, %x15, %all32 : !f32, !f32, !b32 -> !f32
    %s16 = pto.vadd %s15, %x16, %all32 : !f32, !f32, !b32 -> !f32
    %s17 = pto.vadd %s16, %x17, %all32 : !f32, !f32, !b32 -> !f32
    %s18 = pto.vadd %s17, %x18, %all32 : !f32, !f32, !b32 -> !f32
    %s19 = pto.vadd %s18, %x19, %all32 : !f32, !f32, !b32 -> !f32
    %s20 = pto.vadd %s19, %x20, %all32 : !f32, !f32, !b32 -> !f32
    %s21 = pto.vadd %s20, %x21, %all32 : !f32, !f32, !b32 -> !f32
    %s22 = pto.vadd %s21, %x22, %all32 : !f32, !f32, !b32 -> !f32
    %s23 = pto.vadd %s22, %x23, %all32 : !f32, !f32, !b32 -> !f32
    %s24 = pto.vadd %s23, %x24, %all32 : !f32, !f32, !b32 -> !f32
    %s25 = pto.vadd %s24, %x25, %all32 : !f32, !f32, !b32 -> !f32
    %s26 = pto.vadd %s25, %x26, %all32 : !f32, !f32, !b32 -> !f32
    %s27 = pto.vadd %s26, %x27, %all32 : !f32, !f32, !b32 -> !f32
    %s28 = pto.vadd %s27, %x28, %all32 : !f32, !f32, !b32 -> !f32
    %s29 = pto.vadd %s28, %x29, %all32 : !f32, !f32, !b32 -> !f32
    %s30 = pto.vadd %s29, %x30, %all32 : !f32, !f32, !b32 -> !f32
    %s31 = pto.vadd %s30, %x31, %all32 : !f32, !f32, !b32 -> !f32
    %s32 = pto.vadd %s31, %x32, %all32 : !f32, !f32, !b32 -> !f32
    %s33 = pto.vadd %s32, %x33, %all32 : !f32, !f32, !b32 -> !f32
    %s34 = pto.vadd %s33, %x34, %all32 : !f32, !f32, !b32 -> !f32
    %s35 = pto.vadd %s34, %x35, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %s35, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// A gather and a reduction under a false mask, and a select after an op that zeroes already.
// CHECK-LABEL: @idle_work(
// HAS-DAG: pto.vexp
// GONE-NOT: pto.{{vgather2|vcadd|vsel|vor}}
func.func @idle_work() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c0_f32 = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %none = pto.pset_b32 "PAT_ALLF" : !b32
    %half = pto.pset_b32 "PAT_VL32" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !i32
    %zero = pto.vdup %c0_f32, %all32 : f32, !b32 -> !f32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %gathered = pto.vgather2 %p, %lane, %none : !ub_f32, !i32, !b32 -> !f32
    %sum = pto.vcadd %x, %none : !f32, !b32 -> !f32
    %y = pto.vexp %x, %half : !f32, !b32 -> !f32
    %chosen = pto.vsel %y, %zero, %half : !f32, !f32, !b32 -> !f32
    %z = pto.vsel %chosen, %gathered, %half : !f32, !f32, !b32 -> !f32
    %w = pto.vsel %z, %sum, %half : !f32, !f32, !b32 -> !f32
    pto.vsts %w, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @computed_constant(
// HAS-DAG: pto.vdup
// GONE-NOT: pto.{{vci|vand|vcmps|vsel}}
func.func @computed_constant() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c3_i32 = arith.constant 3 : i32
  %c0 = arith.constant 0 : index
  %at_q = arith.constant 0 : i64
  %q = pto.castptr %at_q : i64 -> !ub_i32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %lane = pto.vci %c0_i32 {order = "ASC"} : i32 -> !i32
    %three = pto.vdup %c3_i32, %all32 : i32, !b32 -> !i32
    %zero = pto.vdup %c0_i32, %all32 : i32, !b32 -> !i32
    %rest = pto.vand %lane, %three, %all32 : !i32, !i32, !b32 -> !i32
    %fourth = pto.vcmps %rest, %c0_i32, %all32, "eq" : !i32, i32, !b32 -> !b32
    %z = pto.vsel %three, %zero, %fourth : !i32, !i32, !b32 -> !i32
    pto.vsts %z, %q[%c0], %all32 : !i32, !ub_i32, !b32
  }
  return
}

// A clamp, and then 256 added to what is negative, before a cast that keeps the low byte.
// CHECK-LABEL: @wrap_that_the_cast_does(
// HAS-DAG: pto.vmins
// GONE-NOT: pto.{{vcmps|vadds|vsel}}
func.func @wrap_that_the_cast_does() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c-128_i32 = arith.constant -128 : i32
  %c127_i32 = arith.constant 127 : i32
  %c0_i32 = arith.constant 0 : i32
  %c256_i32 = arith.constant 256 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %above = pto.vmaxs %x, %c-128_i32, %all32 : !si32, i32, !b32 -> !si32
    %clamped = pto.vmins %above, %c127_i32, %all32 : !si32, i32, !b32 -> !si32
    %negative = pto.vcmps %clamped, %c0_i32, %all32, "lt" : !si32, i32, !b32 -> !b32
    %raised = pto.vadds %clamped, %c256_i32, %all32 : !si32, i32, !b32 -> !si32
    %wrapped = pto.vsel %raised, %clamped, %negative : !si32, !si32, !b32 -> !si32
    %bytes = pto.vcvt %wrapped, %all32 {part = "P0", sat = "SAT"} : !si32, !b32 -> !ui8
    pto.vsts %bytes, %q[%c0], %all32 {dist = "PK4_B32"} : !ui8, !ub_ui8, !b32
  }
  return
}

// CHECK-LABEL: @magnitudes_after_widening(
// HAS-DAG: pto.vabs %x
// GONE-NOT: pto.vabs {{.*}}xf32>
func.func @magnitudes_after_widening() attributes {pto.kernel} {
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
    %a = pto.vabs %even, %all32 : !f32, !b32 -> !f32
    %b = pto.vabs %odd, %all32 : !f32, !b32 -> !f32
    %both = pto.vmax %a, %b, %all32 : !f32, !f32, !b32 -> !f32
    %max = pto.vcmax %both, %all32 : !f32, !b32 -> !f32
    pto.vsts %max, %q[%c0], %all32 {dist = "1PT_B32"} : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @two_packs_before_a_store(
// HAS-DAG: PK4_B32
// GONE-NOT: pto.vpack
func.func @two_packs_before_a_store() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_ui32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  pto.vecscope {
    %first = pto.pset_b8 "PAT_VL64" : !b8
    %x = pto.vlds %p[%c0] : !ub_ui32 -> !ui32
    %halves = pto.vpack %x, "LOWER" : !ui32 -> !ui16
    %bytes = pto.vpack %halves, "LOWER" : !ui16 -> !ui8
    pto.vsts %bytes, %q[%c0], %first : !ui8, !ub_ui8, !b8
  }
  return
}
