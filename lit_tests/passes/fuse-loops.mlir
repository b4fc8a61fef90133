// RUN: ptoc-opt --fuse-loops --verify --remarks %s -o %t 2> %t.remarks
// RUN: filecheck %s < %t
// RUN: filecheck %s --check-prefix=REMARK < %t.remarks

// UB is observed, so the store to %t stays. Its reload and the barrier go.
// CHECK-LABEL: @chain(
// CHECK: scf.for {{.*}} : i16
// CHECK: %[[X:.*]] = pto.vabs
// CHECK-NOT: {{scf.for|mem_bar|vlds}}
// CHECK: pto.vneg %[[X]]
// REMARK: remark: fused this loop with an earlier one
func.func @chain() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %w0 = arith.constant 0 : i64
  %w32768 = arith.constant 32768 : i64
  %w65536 = arith.constant 65536 : i64
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %t = pto.castptr %w32768 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c1024 step %c64 {
      %x = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %t[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
    pto.mem_bar "VV_ALL"
    scf.for %i = %c0 to %c1024 step %c64 {
      %x = pto.vlds %t[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vneg %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// The flat loop is cut into the rows of the other.
// CHECK-LABEL: @flat_and_rows(
// CHECK: %[[X:.*]] = pto.vabs
// CHECK-NOT: {{scf.for|mem_bar}}
// CHECK: pto.vmul %[[X]]
func.func @flat_and_rows() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c512 = arith.constant 512 : index
  %c2048 = arith.constant 2048 : index
  %w0 = arith.constant 0 : i64
  %w16384 = arith.constant 16384 : i64
  %w32768 = arith.constant 32768 : i64
  %w65536 = arith.constant 65536 : i64
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %b = pto.castptr %w16384 : i64 -> !pto.ptr<f32, ub>
  %t = pto.castptr %w32768 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c2048 step %c64 {
      %x = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %t[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
    pto.mem_bar "VV_ALL"
    scf.for %row = %c0 to %c2048 step %c512 {
      scf.for %j = %c0 to %c512 step %c64 {
        %at = arith.addi %row, %j : index
        %x = pto.vlds %t[%at] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
        %g = pto.vlds %b[%j] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
        %y = pto.vmul %x, %g, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
        pto.vsts %y, %o[%at], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
      }
    }
  }
  return
}

// CHECK-LABEL: @different_steps(
// CHECK: scf.for
// CHECK-COUNT-2: pto.vabs
// CHECK-NOT: {{scf.for|mem_bar|vlds}}
// CHECK: pto.vadd
func.func @different_steps() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %c2048 = arith.constant 2048 : index
  %w0 = arith.constant 0 : i64
  %w32768 = arith.constant 32768 : i64
  %w65536 = arith.constant 65536 : i64
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %t = pto.castptr %w32768 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c2048 step %c64 {
      %x = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %t[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
    pto.mem_bar "VV_ALL"
    scf.for %i = %c0 to %c1024 step %c64 {
      %even = arith.muli %i, %c2 : index
      %odd = arith.addi %even, %c64 : index
      %x = pto.vlds %t[%even] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vlds %t[%odd] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %z = pto.vadd %x, %y, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %z, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// CHECK-LABEL: @run_time_bound(
// CHECK: %[[X:.*]] = pto.vabs
// CHECK-NOT: {{scf.for|mem_bar|vlds}}
// CHECK: pto.vneg %[[X]]
func.func @run_time_bound(%count: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %w0 = arith.constant 0 : i64
  %w32768 = arith.constant 32768 : i64
  %w65536 = arith.constant 65536 : i64
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %t = pto.castptr %w32768 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  %n = arith.minsi %count, %c1024 : index
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %n step %c64 {
      %x = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %t[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
    pto.mem_bar "VV_ALL"
    scf.for %i = %c0 to %n step %c64 {
      %x = pto.vlds %t[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vneg %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// The second loop reads what a later iteration of the first writes.
// CHECK-LABEL: @reads_ahead(
// CHECK: pto.vabs
// CHECK: pto.mem_bar
// CHECK: scf.for
// CHECK: pto.vneg
// REMARK: remark: not fused: its 'pto.vlds' could overtake an access of the same bytes
func.func @reads_ahead() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %w0 = arith.constant 0 : i64
  %w32768 = arith.constant 32768 : i64
  %w65536 = arith.constant 65536 : i64
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %t = pto.castptr %w32768 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c1024 step %c64 {
      %x = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %t[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
    pto.mem_bar "VV_ALL"
    scf.for %i = %c0 to %c1024 step %c64 {
      %next = arith.addi %i, %c64 : index
      %x = pto.vlds %t[%next] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vneg %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// CHECK-LABEL: @needs_the_total(
// CHECK: pto.vmax
// CHECK: scf.for
// CHECK: pto.vsub
// REMARK: remark: not fused: it needs a result of the loop before it
func.func @needs_the_total() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %f0 = arith.constant 0.0 : f32
  %w0 = arith.constant 0 : i64
  %w65536 = arith.constant 65536 : i64
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %zero = pto.vbr %f0 : f32 -> !pto.vreg<64xf32>
    %most = scf.for %i = %c0 to %c1024 step %c64 iter_args(%so_far = %zero) -> (!pto.vreg<64xf32>) {
      %x = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vmax %so_far, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      scf.yield %y : !pto.vreg<64xf32>
    }
    scf.for %i = %c0 to %c1024 step %c64 {
      %x = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vsub %x, %most, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}
