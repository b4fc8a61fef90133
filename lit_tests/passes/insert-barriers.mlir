// RUN: ptoc-opt --insert-barriers --verify --remarks %s -o %t 2> %t.remarks
// RUN: filecheck %s < %t
// RUN: grep -c mem_bar %t | grep -x 7
// RUN: filecheck %s --check-prefix=REMARK < %t.remarks
// RUN: ptoc-opt --insert-barriers %t | cmp - %t
// REMARK: remark: added a VST_VLD barrier, so that this 'pto.vlds' waits
// REMARK: note: this 'pto.vsts' touches the same bytes

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// The second store waits for a load, which the barrier made wait for the first.
// CHECK-LABEL: @one_barrier_for_two_stores(
func.func @one_barrier_for_two_stores() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %c65536_i64 = arith.constant 65536 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  %t = pto.castptr %c65536_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    pto.vsts %x, %t[%c0], %all : !f32, !ub, !b32
    // CHECK: pto.mem_bar "VST_VLD"
    // CHECK-NEXT: %y =
    %y = pto.vlds %q[%c0] : !ub -> !f32
    %z = pto.vlds %t[%c0] : !ub -> !f32
    %sum = pto.vadd %y, %z, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %q[%c0], %all : !f32, !ub, !b32
  }
  return
}

// CHECK-LABEL: @between_loops_not_in_them(
func.func @between_loops_not_in_them() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c512 = arith.constant 512 : index
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c512 step %c64 {
      %x = pto.vlds %p[%i] : !ub -> !f32
      %y = pto.vabs %x, %all : !f32, !b32 -> !f32
      pto.vsts %y, %p[%i], %all : !f32, !ub, !b32
    }
    // CHECK: pto.vsts %y
    // CHECK-NEXT: }
    // CHECK-NEXT: pto.mem_bar "VST_VLD"
    // CHECK-NEXT: scf.for
    scf.for %j = %c0 to %c512 step %c64 {
      %x = pto.vlds %p[%j] : !ub -> !f32
      pto.vsts %x, %q[%j], %all : !f32, !ub, !b32
    }
  }
  return
}

// CHECK-LABEL: @from_one_iteration_to_the_next(
func.func @from_one_iteration_to_the_next() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c512 = arith.constant 512 : index
  %c0_i64 = arith.constant 0 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c512 step %c64 {
      %next = arith.addi %i, %c128 : index
      // CHECK: pto.mem_bar "VST_VLD"
      // CHECK-NEXT: %x =
      %x = pto.vlds %p[%i] : !ub -> !f32
      pto.vsts %x, %p[%next], %all : !f32, !ub, !b32
    }
  }
  return
}

// CHECK-LABEL: @store_after_store(
func.func @store_after_store() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %y = pto.vlds %p[%c64] : !ub -> !f32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    // CHECK: pto.mem_bar "VST_VST"
    // CHECK-NEXT: pto.vsts %y
    pto.vsts %y, %q[%c8], %all : !f32, !ub, !b32
  }
  return
}

// CHECK-LABEL: @store_after_an_unrelated_load(
func.func @store_after_an_unrelated_load() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %c65536_i64 = arith.constant 65536 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  %t = pto.castptr %c65536_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %y = pto.vlds %t[%c0] : !ub -> !f32
    // CHECK: pto.mem_bar "VLD_VST"
    // CHECK-NEXT: pto.vsts %y
    pto.vsts %y, %p[%c0], %all : !f32, !ub, !b32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
  }
  return
}

// A barrier in a branch may not run.
// CHECK-LABEL: @barrier_on_one_path(
func.func @barrier_on_one_path(%flag: i1) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %c65536_i64 = arith.constant 65536 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  %t = pto.castptr %c65536_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    scf.if %flag {
      // CHECK: pto.mem_bar "VST_VLD"
      pto.mem_bar "VST_VLD"
    }
    // CHECK: pto.mem_bar "VST_VLD"
    // CHECK-NEXT: %y =
    %y = pto.vlds %q[%c0] : !ub -> !f32
    pto.vsts %y, %t[%c0], %all : !f32, !ub, !b32
  }
  return
}

// The load's last 32 lanes overlap the store, and are masked off.
// CHECK-LABEL: @lanes_that_nothing_reads(
func.func @lanes_that_nothing_reads() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c32_i32 = arith.constant 32 : i32
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %c65536_i64 = arith.constant 65536 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  %t = pto.castptr %c65536_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %half, %half_left = pto.plt_b32 %c32_i32 : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %q[%c32], %half : !f32, !ub, !b32
    %y = pto.vlds %q[%c0] : !ub -> !f32
    pto.vsts %y, %t[%c0], %half : !f32, !ub, !b32
  }
  return
}

// With enough trips, one buffer would run into the next.
// CHECK-LABEL: @might_alias(
func.func @might_alias(%n: i16, %row: i8) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c0_i64 = arith.constant 0 : i64
  %c32768_i64 = arith.constant 32768 : i64
  %c65536_i64 = arith.constant 65536 : i64
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c32768_i64 : i64 -> !ub
  %t = pto.castptr %c65536_i64 : i64 -> !ub
  %count = arith.index_cast %n : i16 to index
  %rows = arith.index_castui %row : i8 to index
  %at = arith.muli %rows, %c64 : index
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %count step %c64 {
      %x = pto.vlds %p[%i] : !ub -> !f32
      pto.vsts %x, %q[%i], %all : !f32, !ub, !b32
    }
  }
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %q[%at], %all : !f32, !ub, !b32
    %y = pto.vlds %q[%c0] : !ub -> !f32
    pto.vsts %y, %t[%c0], %all : !f32, !ub, !b32
  }
  return
}
