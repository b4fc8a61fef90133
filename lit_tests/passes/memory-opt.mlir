// RUN: ptoc-opt --memory-opt --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// CHECK-LABEL: @store_then_load(
func.func @store_then_load() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vsts %x, %t
    // CHECK-NEXT: pto.vabs %x
    pto.vsts %x, %t[%c0], %all : !f32, !ub, !b32
    pto.mem_bar "VST_VLD"
    %y = pto.vlds %t[%c0] : !ub -> !f32
    %z = pto.vabs %y, %all : !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// A broadcast by a trip through UB is a move between registers.
// CHECK-LABEL: @broadcast_through_ub(
func.func @broadcast_through_ub() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %max = pto.vcmax %x, %all : !f32, !b32 -> !f32
    // CHECK: pto.vsts %max
    // CHECK-NOT: pto.mem_bar
    // CHECK: %[[ALL:.*]] = pto.vdup %max, %{{.*}} {position = "LOWEST"}
    // CHECK-NEXT: pto.vsub %x, %[[ALL]]
    pto.vsts %max, %t[%c0], %all {dist = "1PT_B32"} : !f32, !ub, !b32
    pto.mem_bar "VST_VLD"
    %wide = pto.vlds %t[%c0] {dist = "BRC_B32"} : !ub -> !f32
    %y = pto.vsub %x, %wide, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// No one instruction broadcasts lane 1.
// CHECK-LABEL: @broadcast_of_another_lane(
func.func @broadcast_of_another_lane() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.mem_bar
    // CHECK-NEXT: BRC_B32
    pto.vsts %x, %t[%c0], %all : !f32, !ub, !b32
    pto.mem_bar "VST_VLD"
    %wide = pto.vlds %t[%c1] {dist = "BRC_B32"} : !ub -> !f32
    pto.vsts %wide, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @deinterleave_through_ub(
func.func @deinterleave_through_ub() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %y = pto.vlds %p[%c64] : !ub -> !f32
    // CHECK-NOT: pto.mem_bar
    // CHECK: pto.vdintlv %x, %y
    pto.vsts %x, %t[%c0], %all : !f32, !ub, !b32
    pto.vsts %y, %t[%c64], %all : !f32, !ub, !b32
    pto.mem_bar "VST_VLD"
    %even, %odd = pto.vldsx2 %t[%c0], "DINTLV_B32" : !ub, index -> !f32, !f32
    %sum = pto.vadd %even, %odd, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @same_run_time_mask(
func.func @same_run_time_mask(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vabs %x, %tail
    pto.vsts %x, %t[%c0], %tail : !f32, !ub, !b32
    pto.mem_bar "VST_VLD"
    %y = pto.vlds %t[%c0] : !ub -> !f32
    %z = pto.vabs %y, %tail : !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// The lanes past the tail still come from UB.
// CHECK-LABEL: @lanes_that_were_not_stored(
func.func @lanes_that_were_not_stored(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.mem_bar
    // CHECK: pto.vabs %y
    pto.vsts %x, %t[%c0], %tail : !f32, !ub, !b32
    pto.mem_bar "VST_VLD"
    %y = pto.vlds %t[%c0] : !ub -> !f32
    %z = pto.vabs %y, %all : !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @store_to_an_unknown_place_between(
func.func @store_to_an_unknown_place_between(%k: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %w = pto.vlds %p[%c64] : !ub -> !f32
    %row = arith.muli %k, %c64 : index
    // CHECK: pto.mem_bar
    // CHECK-NEXT: %y = pto.vlds
    pto.vsts %x, %t[%c0], %all : !f32, !ub, !b32
    pto.vsts %w, %t[%row], %all : !f32, !ub, !b32
    pto.mem_bar "VST_VLD"
    %y = pto.vlds %t[%c0] : !ub -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @repeated_load(
func.func @repeated_load() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vmul %x, %x
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    %again = pto.vlds %p[%c0] : !ub -> !f32
    %y = pto.vmul %x, %again, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c64], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// A later iteration reads what an earlier one stored.
// CHECK-LABEL: @load_in_a_loop_that_stores(
func.func @load_in_a_loop_that_stores() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    // CHECK: scf.for
    // CHECK: %again = pto.vlds
    scf.for %i = %c0 to %c256 step %c64 {
      pto.mem_bar "VV_ALL"
      %again = pto.vlds %p[%c0] : !ub -> !f32
      %y = pto.vneg %again, %all : !f32, !b32 -> !f32
      pto.vsts %y, %p[%i], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @overwritten_store(
func.func @overwritten_store(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK-NOT: pto.vsts %x
    // CHECK: pto.vsts %y
    pto.vsts %x, %q[%c0], %tail : !f32, !ub, !b32
    %y = pto.vabs %x, %all : !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @partly_overwritten_store(
func.func @partly_overwritten_store(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vsts %x
    // CHECK: pto.vsts %y
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    %y = pto.vabs %x, %all : !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %tail : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @store_that_is_read_first(
func.func @store_that_is_read_first() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vsts %x
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    pto.mem_bar "VST_VLD"
    %y = pto.vlds %q[%c8] : !ub -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @store_of_what_was_loaded(
func.func @store_of_what_was_loaded(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  pto.vecscope {
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    // CHECK-NOT: pto.vsts %x, %p[%c0]
    // CHECK: pto.vsts %x, %p[%c64]
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %p[%c0], %tail : !f32, !ub, !b32
    pto.vsts %x, %p[%c64], %tail : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// Each iteration has its own bytes, and the store waits for the load through its data.
// CHECK-LABEL: @barriers_that_order_nothing(
func.func @barriers_that_order_nothing() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK-NOT: pto.mem_bar
    scf.for %i = %c0 to %c256 step %c64 {
      %x = pto.vlds %p[%i] : !ub -> !f32
      %y = pto.vabs %x, %all : !f32, !b32 -> !f32
      pto.mem_bar "VLD_VST"
      pto.vsts %y, %p[%i], %all : !f32, !ub, !b32
      pto.mem_bar "VST_VLD"
    }
  }
  // CHECK: return
  return
}

// The next iteration loads what this one stores. One barrier is enough for that.
// CHECK-LABEL: @barrier_across_iterations(
func.func @barrier_across_iterations() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: pto.mem_bar
    // CHECK-NOT: pto.mem_bar
    scf.for %i = %c0 to %c256 step %c64 {
      %x = pto.vlds %p[%i] : !ub -> !f32
      %y = pto.vabs %x, %all : !f32, !b32 -> !f32
      %next = arith.addi %i, %c64 : index
      pto.vsts %y, %p[%next], %all : !f32, !ub, !b32
      pto.mem_bar "VST_VLD"
      pto.mem_bar "VST_VLD"
    }
  }
  // CHECK: return
  return
}

// The end of a vecscope orders its accesses.
// CHECK-LABEL: @barrier_for_an_earlier_vecscope(
func.func @barrier_for_an_earlier_vecscope() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %t[%c0], %all : !f32, !ub, !b32
    // CHECK-NOT: pto.mem_bar
  }
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    pto.mem_bar "VST_VLD"
    %y = pto.vlds %t[%c0] : !ub -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @barrier_before_an_independent_store(
func.func @barrier_before_an_independent_store() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %y = pto.vlds %t[%c0] : !ub -> !f32
    // CHECK: pto.mem_bar "VLD_VST"
    pto.mem_bar "VLD_VST"
    pto.vsts %y, %p[%c0], %all : !f32, !ub, !b32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @accumulator_in_ub(
func.func @accumulator_in_ub() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: %[[FIRST:.*]] = pto.vlds %t
    // CHECK-NEXT: %[[LAST:.*]] = scf.for {{.*}} iter_args(%{{.*}} = %[[FIRST]])
    // CHECK-NOT: pto.mem_bar
    // CHECK: }
    // CHECK-NEXT: pto.vsts %[[LAST]], %t
    scf.for %i = %c0 to %c512 step %c64 {
      %sum = pto.vlds %t[%c0] : !ub -> !f32
      %x = pto.vlds %p[%i] : !ub -> !f32
      %more = pto.vadd %sum, %x, %all : !f32, !f32, !b32 -> !f32
      pto.vsts %more, %t[%c0], %all : !f32, !ub, !b32
      pto.mem_bar "VST_VLD"
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @accumulator_of_a_loop_that_may_not_run(
func.func @accumulator_of_a_loop_that_may_not_run(%k: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: scf.for
    // CHECK-NEXT: %sum = pto.vlds %t
    // CHECK: pto.mem_bar
    scf.for %i = %c0 to %k step %c64 {
      %sum = pto.vlds %t[%c0] : !ub -> !f32
      %more = pto.vadds %sum, %one, %all : !f32, f32, !b32 -> !f32
      pto.vsts %more, %t[%c0], %all : !f32, !ub, !b32
      pto.mem_bar "VST_VLD"
    }
  }
  // CHECK: return
  return
}

// The second store waited for the first by way of the load, which has gone.
// CHECK-LABEL: @stores_that_a_load_ordered(
func.func @stores_that_a_load_ordered() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %few = pto.pset_b32 "PAT_VL8" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vsts %x
    // CHECK-NEXT: pto.vabs %x
    // CHECK-NEXT: pto.mem_bar "VST_VST"
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    pto.mem_bar "VST_VLD"
    %back = pto.vlds %q[%c0] : !ub -> !f32
    %y = pto.vabs %back, %all : !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %few : !f32, !ub, !b32
  }
  return
}
