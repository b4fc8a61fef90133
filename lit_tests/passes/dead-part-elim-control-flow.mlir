// RUN: ptoc-opt --dead-part-elim --verify %s -o %t
// RUN: filecheck --check-prefixes=CHECK,HAS %s < %t
// RUN: filecheck --check-prefixes=CHECK,GONE %s < %t
// RUN: ptoc-opt --dead-part-elim %t | diff %t -

// Demand through `scf.for`, `scf.if` and `scf.while`.

!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>
!b8 = !pto.mask<b8>
!ub_f16 = !pto.ptr<f16, ub>
!ub_f32 = !pto.ptr<f32, ub>
!ub_si32 = !pto.ptr<si32, ub>
!ub_ui16 = !pto.ptr<ui16, ub>
!f16 = !pto.vreg<128xf16>
!f32 = !pto.vreg<64xf32>
!si32 = !pto.vreg<64xsi32>
!ui16 = !pto.vreg<128xui16>
!ui8 = !pto.vreg<256xui8>

// CHECK-LABEL: @value_that_only_goes_round(
// HAS-DAG: -> (!pto.vreg<64xf32>)
// HAS-DAG: pto.vadd
// GONE-NOT: pto.vmul
func.func @value_that_only_goes_round() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %r:2 = scf.for %i = %c0 to %c256 step %c64 iter_args(%sum = %x, %product = %x) -> (!f32, !f32) {
      %y = pto.vlds %p[%i] : !ub_f32 -> !f32
      %more = pto.vadd %sum, %y, %all32 : !f32, !f32, !b32 -> !f32
      %unread = pto.vmul %product, %y, %all32 : !f32, !f32, !b32 -> !f32
      scf.yield %more, %unread : !f32, !f32
    }
    pto.vsts %r#0, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @value_that_is_read_an_iteration_later(
// HAS-DAG: pto.vmul
func.func @value_that_is_read_an_iteration_later() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %r:2 = scf.for %i = %c0 to %c256 step %c64 iter_args(%a = %x, %b = %x) -> (!f32, !f32) {
      %y = pto.vlds %p[%i] : !ub_f32 -> !f32
      %product = pto.vmul %a, %y, %all32 : !f32, !f32, !b32 -> !f32
      scf.yield %b, %product : !f32, !f32
    }
    pto.vsts %r#0, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Lane 1 of the result comes from lane 2, 4, 8, ... and at last from %y.
// CHECK-LABEL: @lanes_that_move_each_iteration(
// HAS-DAG: pto.vdintlv %a, %y
func.func @lanes_that_move_each_iteration() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c7 = arith.constant 7 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %two = pto.pset_b32 "PAT_VL2" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %r = scf.for %i = %c0 to %c7 step %c1 iter_args(%a = %x) -> (!f32) {
      %even, %odd = pto.vdintlv %a, %y : !f32, !f32 -> !f32, !f32
      scf.yield %even : !f32
    }
    pto.vsts %r, %q[%c0], %two : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @lane_that_never_moves(
// GONE-NOT: %y
func.func @lane_that_never_moves() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c7 = arith.constant 7 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %one = pto.pset_b32 "PAT_VL1" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %r = scf.for %i = %c0 to %c7 step %c1 iter_args(%a = %x) -> (!f32) {
      %even, %odd = pto.vdintlv %a, %y : !f32, !f32 -> !f32, !f32
      scf.yield %even : !f32
    }
    pto.vsts %r, %q[%c0], %one : !f32, !ub_f32, !b32
  }
  return
}

// The body never reads the first value, but after no iterations the store does.
// CHECK-LABEL: @loop_that_may_not_run(
// HAS-DAG: %first = pto.vabs
// HAS-DAG: iter_args(%a = %first)
func.func @loop_that_may_not_run(%n: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %first = pto.vabs %x, %all32 : !f32, !b32 -> !f32
    %r = scf.for %i = %c0 to %n step %c64 iter_args(%a = %first) -> (!f32) {
      %y = pto.vneg %x, %all32 : !f32, !b32 -> !f32
      scf.yield %y : !f32
    }
    pto.vsts %r, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Under the first mask the odd part would be dead.
// CHECK-LABEL: @mask_that_grows_in_a_loop(
// HAS-DAG: part = "ODD"
// HAS-DAG: pto.vor
func.func @mask_that_grows_in_a_loop() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c128 = arith.constant 128 : index
  %c1024 = arith.constant 1024 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f16
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %one = pto.pset_b16 "PAT_VL1" : !b16
    %r = scf.for %i = %c0 to %c256 step %c128 iter_args(%mask = %one) -> (!b16) {
      %x = pto.vlds %p[%i] : !ub_f32 -> !f32
      %y = pto.vlds %p[%c1024] : !ub_f32 -> !f32
      %part0 = pto.vcvt %x, %all32 {part = "EVEN", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
      %part1 = pto.vcvt %y, %all32 {part = "ODD", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
      %halves = pto.vor %part0, %part1, %all16 : !f16, !f16, !b16 -> !f16
      pto.vsts %halves, %q[%i], %mask : !f16, !ub_f16, !b16
      scf.yield %all16 : !b16
    }
  }
  return
}

// CHECK-LABEL: @tree_in_a_loop(
// HAS-DAG: scf.for
// GONE-NOT: pto.{{vdintlv|vor|vcvt}}
func.func @tree_in_a_loop() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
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
    %r = scf.for %i = %c0 to %c256 step %c64 iter_args(%so_far = %bins) -> (!ui16) {
      %x = pto.vlds %p[%i] : !ub_si32 -> !si32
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
      %more = pto.dhistv2 %so_far, %bytes, %first, %c0_i32 : !ui16, !ui8, !b8, i32 -> !ui16
      scf.yield %more : !ui16
    }
    pto.vsts %r, %q[%c0], %all16 : !ui16, !ub_ui16, !b16
  }
  return
}

// CHECK-LABEL: @unread_result_of_a_branch(
// HAS-DAG: scf.if %flag -> (!pto.vreg<64xf32>)
// HAS-DAG: pto.vabs
// GONE-NOT: pto.{{vneg|vexp}}
func.func @unread_result_of_a_branch(%flag: i1) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %r:2 = scf.if %flag -> (!f32, !f32) {
      %a = pto.vneg %x, %all32 : !f32, !b32 -> !f32
      %b = pto.vabs %x, %all32 : !f32, !b32 -> !f32
      scf.yield %a, %b : !f32, !f32
    } else {
      %c = pto.vexp %x, %all32 : !f32, !b32 -> !f32
      scf.yield %c, %x : !f32, !f32
    }
    pto.vsts %r#1, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @mask_from_either_branch(
// HAS-DAG: pto.vsts
func.func @mask_from_either_branch(%flag: i1) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %none = pto.pset_b32 "PAT_ALLF" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %mask = scf.if %flag -> (!b32) {
      scf.yield %none : !b32
    } else {
      scf.yield %all32 : !b32
    }
    pto.vsts %x, %q[%c0], %mask : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @value_that_only_goes_round_a_while(
// HAS-DAG: scf.while
// HAS-DAG: pto.vadd
// GONE-NOT: pto.vmul
func.func @value_that_only_goes_round_a_while() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %r:3 = scf.while (%i = %c0, %sum = %x, %product = %x) : (index, !f32, !f32) -> (index, !f32, !f32) {
      %go = arith.cmpi slt, %i, %c3 : index
      scf.condition(%go) %i, %sum, %product : index, !f32, !f32
    } do {
     ^bb0(%j: index, %s: !f32, %t: !f32):
      %next = arith.addi %j, %c1 : index
      %more = pto.vadd %s, %x, %all32 : !f32, !f32, !b32 -> !f32
      %unread = pto.vmul %t, %x, %all32 : !f32, !f32, !b32 -> !f32
      scf.yield %next, %more, %unread : index, !f32, !f32
    }
    pto.vsts %r#1, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @values_that_a_while_swaps(
// HAS-DAG: pto.vadd
// HAS-DAG: pto.vmul
func.func @values_that_a_while_swaps() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %r:3 = scf.while (%i = %c0, %sum = %x, %product = %x) : (index, !f32, !f32) -> (index, !f32, !f32) {
      %go = arith.cmpi slt, %i, %c3 : index
      scf.condition(%go) %i, %product, %sum : index, !f32, !f32
    } do {
     ^bb0(%j: index, %s: !f32, %t: !f32):
      %next = arith.addi %j, %c1 : index
      %more = pto.vadd %s, %x, %all32 : !f32, !f32, !b32 -> !f32
      %times = pto.vmul %t, %x, %all32 : !f32, !f32, !b32 -> !f32
      scf.yield %next, %more, %times : index, !f32, !f32
    }
    pto.vsts %r#1, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Without the select, nothing orders the store behind the load of %x when the flag is false.
// CHECK-LABEL: @in_place_store_that_one_branch_would_free(
// HAS-DAG: pto.vsel
func.func @in_place_store_that_one_branch_would_free(%flag: i1) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c2048 = arith.constant 2048 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %z = pto.vlds %p[%c1024] : !ub_f32 -> !f32
    %other = scf.if %flag -> (!f32) {
      scf.yield %x : !f32
    } else {
      scf.yield %z : !f32
    }
    %y = pto.vsel %other, %x, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %p[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %x, %p[%c2048], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @in_place_store_behind_a_store_that_may_not_run(
// HAS-DAG: pto.vsel
func.func @in_place_store_behind_a_store_that_may_not_run(%flag: i1) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c2048 = arith.constant 2048 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    scf.if %flag {
      pto.vsts %x, %q[%c0], %all32 : !f32, !ub_f32, !b32
    }
    pto.mem_bar "VST_VLD"
    %other = pto.vlds %p[%c1024] : !ub_f32 -> !f32
    %y = pto.vsel %other, %x, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %p[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %x, %p[%c2048], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// The last iteration's load does not order this iteration's.
// CHECK-LABEL: @in_place_store_of_the_value_before(
// GONE-NOT: pto.vsts %prev
func.func @in_place_store_of_the_value_before() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %z = pto.vlds %q[%c0] : !ub_f32 -> !f32
    %r = scf.for %i = %c0 to %c256 step %c64 iter_args(%prev = %z) -> (!f32) {
      %x = pto.vlds %p[%i] : !ub_f32 -> !f32
      %even, %odd = pto.vdintlv %prev, %x : !f32, !f32 -> !f32, !f32
      %low, %high = pto.vintlv %even, %odd : !f32, !f32 -> !f32, !f32
      pto.vsts %low, %p[%i], %all32 : !f32, !ub_f32, !b32
      scf.yield %high : !f32
    }
    pto.vsts %r, %q[%c256], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// Without the select, the store would depend on the load of %z only after no iterations.
// CHECK-LABEL: @in_place_store_of_an_accumulator(
// HAS-DAG: pto.vsel
func.func @in_place_store_of_an_accumulator() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %c512 = arith.constant 512 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %z = pto.vlds %q[%c0] : !ub_f32 -> !f32
    %r = scf.for %i = %c0 to %c256 step %c64 iter_args(%a = %z) -> (!f32) {
      %x = pto.vlds %p[%i] : !ub_f32 -> !f32
      %y = pto.vsel %x, %a, %all32 : !f32, !f32, !b32 -> !f32
      scf.yield %y : !f32
    }
    pto.vsts %r, %q[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %z, %q[%c512], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @in_place_store_that_both_branches_order(
// HAS-DAG: pto.vsel
func.func @in_place_store_that_both_branches_order(%flag: i1) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c2048 = arith.constant 2048 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %z = pto.vlds %p[%c1024] : !ub_f32 -> !f32
    %other = scf.if %flag -> (!f32) {
      scf.yield %x : !f32
    } else {
      %y = pto.vsel %z, %x, %all32 : !f32, !f32, !b32 -> !f32
      scf.yield %y : !f32
    }
    pto.vsts %other, %p[%c0], %all32 : !f32, !ub_f32, !b32
    pto.vsts %x, %p[%c2048], %all32 : !f32, !ub_f32, !b32
  }
  return
}
