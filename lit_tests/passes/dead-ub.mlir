// RUN: ptoc-opt --dead-ub --verify %s | filecheck %s

// Only %o reaches GM. The copy into %b fed nothing but the dead store.
// CHECK-LABEL: @temporary(
// CHECK: pto.copy_gm_to_ubuf %in, %a
// CHECK-NOT: {{copy_gm_to_ubuf|vneg|%t\[}}
// CHECK: pto.vsts %{{.*}}, %o
// CHECK-NOT: pto.vsts
// CHECK: pto.copy_ubuf_to_gm
func.func @temporary(%in: !pto.ptr<f32, gm>, %out: !pto.ptr<f32, gm>) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %w0 = arith.constant 0 : i64
  %w1 = arith.constant 1 : i64
  %w4096 = arith.constant 4096 : i64
  %w16384 = arith.constant 16384 : i64
  %w32768 = arith.constant 32768 : i64
  %w65536 = arith.constant 65536 : i64
  %false = arith.constant false
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %b = pto.castptr %w16384 : i64 -> !pto.ptr<f32, ub>
  %t = pto.castptr %w32768 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  pto.copy_gm_to_ubuf %in, %a, %w0, %w1, %w4096, %w0, %w0, %false, %w0, %w4096, %w4096 : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.copy_gm_to_ubuf %in, %b, %w0, %w1, %w4096, %w0, %w0, %false, %w0, %w4096, %w4096 : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    scf.for %i = %c0 to %c1024 step %c64 {
      %x = pto.vlds %b[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %y = pto.vneg %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %t[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
      %z = pto.vlds %a[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      pto.vsts %z, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.copy_ubuf_to_gm %o, %out, %w0, %w1, %w4096, %w0, %w4096, %w4096 : !pto.ptr<f32, ub>, !pto.ptr<f32, gm>, i64, i64, i64, i64, i64, i64
  return
}

// The next trip reads what this one stored last.
// CHECK-LABEL: @read_in_the_next_trip(
// CHECK: pto.vsts %{{.*}}, %o
// CHECK: pto.vsts %{{.*}}, %a
func.func @read_in_the_next_trip(%in: !pto.ptr<f32, gm>, %out: !pto.ptr<f32, gm>) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  %w0 = arith.constant 0 : i64
  %w1 = arith.constant 1 : i64
  %w256 = arith.constant 256 : i64
  %w1024 = arith.constant 1024 : i64
  %w65536 = arith.constant 65536 : i64
  %false = arith.constant false
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  pto.copy_gm_to_ubuf %in, %a, %w0, %w1, %w256, %w0, %w0, %false, %w0, %w256, %w256 : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  scf.for %i = %c0 to %c256 step %c64 {
    pto.vecscope {
      %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
      %x = pto.vlds %a[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      pto.vsts %x, %o[%i], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
      %y = pto.vneg %x, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
      pto.vsts %y, %a[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    }
  }
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.copy_ubuf_to_gm %o, %out, %w0, %w1, %w1024, %w0, %w1024, %w1024 : !pto.ptr<f32, ub>, !pto.ptr<f32, gm>, i64, i64, i64, i64, i64, i64
  return
}

// It writes no GM, so its result is what it leaves in UB.
// CHECK-LABEL: @ub_is_the_result(
// CHECK: pto.vsts
func.func @ub_is_the_result() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %w0 = arith.constant 0 : i64
  %w65536 = arith.constant 65536 : i64
  %a = pto.castptr %w0 : i64 -> !pto.ptr<f32, ub>
  %o = pto.castptr %w65536 : i64 -> !pto.ptr<f32, ub>
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %x = pto.vlds %a[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    pto.vsts %x, %o[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  return
}
