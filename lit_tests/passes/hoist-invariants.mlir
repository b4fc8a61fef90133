// RUN: ptoc-opt --hoist-invariants --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// CHECK-LABEL: @load_and_work(
func.func @load_and_work() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: arith.muli
    // CHECK-NEXT: %scale = pto.vlds
    // CHECK-NEXT: pto.vabs
    // CHECK-NEXT: scf.for
    // CHECK-NEXT: scf.for
    scf.for %outer = %c0 to %c2 step %c1 {
      scf.for %i = %c0 to %c256 step %c64 {
        %row = arith.muli %c2, %c64 : index
        %scale = pto.vlds %t[%row] : !ub -> !f32
        %size = pto.vabs %scale, %all : !f32, !b32 -> !f32
        %x = pto.vlds %p[%i] : !ub -> !f32
        %y = pto.vmul %x, %size, %all : !f32, !f32, !b32 -> !f32
        pto.vsts %y, %q[%i], %all : !f32, !ub, !b32
      }
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @address_in_a_branch(
func.func @address_in_a_branch(%k: index, %flag: i1) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: arith.muli
    // CHECK-NEXT: scf.for
    scf.for %i = %c0 to %c256 step %c64 {
      %x = pto.vlds %p[%i] : !ub -> !f32
      scf.if %flag {
        %row = arith.muli %k, %c64 : index
        pto.vsts %x, %q[%row], %all : !f32, !ub, !b32
      }
    }
  }
  // CHECK: return
  return
}

// Neither a load nor a division may run where it would not have.
// CHECK-LABEL: @loop_that_may_not_run(
func.func @loop_that_may_not_run(%n: i32, %k: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c64_i32 = arith.constant 64 : i32
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    // CHECK: scf.for
    // CHECK-NEXT: arith.divsi
    // CHECK-NEXT: pto.vlds
    scf.for %i = %c0 to %k step %c64 {
      %quotient = arith.divsi %c64_i32, %n : i32
      %x = pto.vlds %t[%c0] : !ub -> !f32
      %mask, %rest = pto.plt_b32 %quotient : i32 -> !b32, i32
      pto.vsts %x, %q[%i], %mask : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @load_that_the_loop_overwrites(
func.func @load_that_the_loop_overwrites() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: scf.for
    // CHECK-NEXT: pto.vlds
    scf.for %i = %c0 to %c256 step %c64 {
      %x = pto.vlds %p[%c128] : !ub -> !f32
      %y = pto.vneg %x, %all : !f32, !b32 -> !f32
      pto.vsts %y, %p[%i], %all : !f32, !ub, !b32
      pto.mem_bar "VV_ALL"
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @load_behind_a_barrier(
func.func @load_behind_a_barrier() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %first = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %first, %t[%c0], %all : !f32, !ub, !b32
    // CHECK: pto.mem_bar
    // CHECK-NEXT: pto.vlds
    scf.for %i = %c0 to %c256 step %c64 {
      pto.mem_bar "VST_VLD"
      %x = pto.vlds %t[%c0] : !ub -> !f32
      pto.vsts %x, %q[%i], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}
