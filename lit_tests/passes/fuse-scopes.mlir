// RUN: ptoc-opt --fuse-scopes --verify --remarks %s -o %t 2> %t.remarks
// RUN: filecheck %s < %t
// RUN: filecheck %s --check-prefix=REMARK < %t.remarks

// The wait moves in front of both, and the set behind them.
// CHECK-LABEL: @across_flags(
// CHECK: pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID1>]
// CHECK: pto.vecscope
// CHECK: %[[X:.*]] = pto.vabs
// CHECK-NOT: {{vecscope|scf.for}}
// CHECK: pto.vadd %[[X]]
// CHECK: pto.set_flag[<PIPE_V>, <PIPE_MTE2>
// REMARK: remark: joined to the vecscope before it
func.func @across_flags(%in: !pto.ptr<f32, gm>, %out: !pto.ptr<f32, gm>) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %w0 = arith.constant 0 : i64
  %w1 = arith.constant 1 : i64
  %w256 = arith.constant 256 : i64
  %w4096 = arith.constant 4096 : i64
  %w16384 = arith.constant 16384 : i64
  %w32768 = arith.constant 32768 : i64
  %w65536 = arith.constant 65536 : i64
  %false = arith.constant false
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %b = pto.castptr %w16384 : i64 -> !pto.ptr<f32, ub>
  %t = pto.castptr %w32768 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  pto.copy_gm_to_ubuf %in, %b, %w0, %w1, %w256, %w0, %w0, %false, %w0, %w256, %w256 : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID1>]
  pto.copy_gm_to_ubuf %in, %a, %w0, %w1, %w4096, %w0, %w0, %false, %w0, %w4096, %w4096 : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c1024 step %c64 {
      %x = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %t[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID1>]
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c1024 step %c64 {
      %x = pto.vlds %t[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %g = pto.vlds %b[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vadd %x, %g, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.copy_ubuf_to_gm %o, %out, %w0, %w1, %w4096, %w0, %w4096, %w4096 : !pto.ptr<f32, ub>, !pto.ptr<f32, gm>, i64, i64, i64, i64, i64, i64
  pto.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  return
}

// The copy waits for the first vecscope, and the second waits for the copy.
// CHECK-LABEL: @copy_between(
// CHECK: pto.vecscope
// CHECK: pto.copy_gm_to_ubuf
// CHECK: pto.vecscope
// REMARK: remark: not joined to the vecscope before it
func.func @copy_between(%in: !pto.ptr<f32, gm>) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %w0 = arith.constant 0 : i64
  %w1 = arith.constant 1 : i64
  %w4096 = arith.constant 4096 : i64
  %w32768 = arith.constant 32768 : i64
  %w65536 = arith.constant 65536 : i64
  %false = arith.constant false
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %t = pto.castptr %w32768 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c1024 step %c64 {
      %x = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      pto.vsts %x, %t[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  pto.copy_gm_to_ubuf %in, %a, %w0, %w1, %w4096, %w0, %w0, %false, %w0, %w4096, %w4096 : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c1024 step %c64 {
      %x = pto.vlds %t[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %g = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vadd %x, %g, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// CHECK-LABEL: @loop_around(
// CHECK-NOT: scf.for
// CHECK: pto.vecscope
// CHECK: scf.for {{.*}} : i16
// REMARK: remark: moved this loop into its vecscope
func.func @loop_around() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %w0 = arith.constant 0 : i64
  %w65536 = arith.constant 65536 : i64
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  scf.for %i = %c0 to %c1024 step %c64 {
    pto.vecscope {
      %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
      %x = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vabs %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  return
}

// CHECK-LABEL: @loop_with_flags(
// CHECK: scf.for
// CHECK: pto.vecscope
func.func @loop_with_flags(%in: !pto.ptr<f32, gm>) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %w0 = arith.constant 0 : i64
  %w1 = arith.constant 1 : i64
  %w256 = arith.constant 256 : i64
  %w65536 = arith.constant 65536 : i64
  %false = arith.constant false
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  scf.for %i = %c0 to %c1024 step %c64 {
    pto.copy_gm_to_ubuf %in, %a, %w0, %w1, %w256, %w0, %w0, %false, %w0, %w256, %w256 : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64
    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
    pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
    pto.vecscope {
      %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
      %x = pto.vlds %a[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      pto.vsts %x, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
    pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
    pto.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  }
  return
}
