// RUN: ptoc-opt --schedule --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// The long chain is started first.
// CHECK-LABEL: @long_chain_last(
func.func @long_chain_last() attributes {pto.kernel} {
  %c128 = arith.constant 128 : index
  %c0 = arith.constant 0 : index
  %c192 = arith.constant 192 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  %c320 = arith.constant 320 : index
  %c384 = arith.constant 384 : index
  %c448 = arith.constant 448 : index
  %c512 = arith.constant 512 : index
  %c576 = arith.constant 576 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: %y = pto.vlds
    // CHECK: %w0 = pto.vmul
    // CHECK: %short7 = pto.vexp
    %x0 = pto.vlds %p[%c128] : !ub -> !f32
    %short0 = pto.vexp %x0, %all : !f32, !b32 -> !f32
    pto.vsts %short0, %q[%c0], %all : !f32, !ub, !b32
    %x1 = pto.vlds %p[%c192] : !ub -> !f32
    %short1 = pto.vexp %x1, %all : !f32, !b32 -> !f32
    pto.vsts %short1, %q[%c64], %all : !f32, !ub, !b32
    %x2 = pto.vlds %p[%c256] : !ub -> !f32
    %short2 = pto.vexp %x2, %all : !f32, !b32 -> !f32
    pto.vsts %short2, %q[%c128], %all : !f32, !ub, !b32
    %x3 = pto.vlds %p[%c320] : !ub -> !f32
    %short3 = pto.vexp %x3, %all : !f32, !b32 -> !f32
    pto.vsts %short3, %q[%c192], %all : !f32, !ub, !b32
    %x4 = pto.vlds %p[%c384] : !ub -> !f32
    %short4 = pto.vexp %x4, %all : !f32, !b32 -> !f32
    pto.vsts %short4, %q[%c256], %all : !f32, !ub, !b32
    %x5 = pto.vlds %p[%c448] : !ub -> !f32
    %short5 = pto.vexp %x5, %all : !f32, !b32 -> !f32
    pto.vsts %short5, %q[%c320], %all : !f32, !ub, !b32
    %x6 = pto.vlds %p[%c512] : !ub -> !f32
    %short6 = pto.vexp %x6, %all : !f32, !b32 -> !f32
    pto.vsts %short6, %q[%c384], %all : !f32, !ub, !b32
    %x7 = pto.vlds %p[%c576] : !ub -> !f32
    %short7 = pto.vexp %x7, %all : !f32, !b32 -> !f32
    pto.vsts %short7, %q[%c448], %all : !f32, !ub, !b32
    %y = pto.vlds %p[%c64] : !ub -> !f32
    %w0 = pto.vmul %y, %y, %all : !f32, !f32, !b32 -> !f32
    %w1 = pto.vadd %w0, %y, %all : !f32, !f32, !b32 -> !f32
    %w2 = pto.vmul %w1, %y, %all : !f32, !f32, !b32 -> !f32
    %w3 = pto.vadd %w2, %y, %all : !f32, !f32, !b32 -> !f32
    %w4 = pto.vmul %w3, %y, %all : !f32, !f32, !b32 -> !f32
    %w5 = pto.vadd %w4, %y, %all : !f32, !f32, !b32 -> !f32
    %w6 = pto.vmul %w5, %y, %all : !f32, !f32, !b32 -> !f32
    %w7 = pto.vadd %w6, %y, %all : !f32, !f32, !b32 -> !f32
    %w8 = pto.vmul %w7, %y, %all : !f32, !f32, !b32 -> !f32
    %w9 = pto.vadd %w8, %y, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %w9, %t[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// As written, 36 vectors are live at once.
// CHECK-LABEL: @spills(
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
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: pto.vsts %x0,
    // CHECK: %x35 = pto.vlds
    %x0 = pto.vlds %p[%c0] : !ub -> !f32
    %x1 = pto.vlds %p[%c64] : !ub -> !f32
    %x2 = pto.vlds %p[%c128] : !ub -> !f32
    %x3 = pto.vlds %p[%c192] : !ub -> !f32
    %x4 = pto.vlds %p[%c256] : !ub -> !f32
    %x5 = pto.vlds %p[%c320] : !ub -> !f32
    %x6 = pto.vlds %p[%c384] : !ub -> !f32
    %x7 = pto.vlds %p[%c448] : !ub -> !f32
    %x8 = pto.vlds %p[%c512] : !ub -> !f32
    %x9 = pto.vlds %p[%c576] : !ub -> !f32
    %x10 = pto.vlds %p[%c640] : !ub -> !f32
    %x11 = pto.vlds %p[%c704] : !ub -> !f32
    %x12 = pto.vlds %p[%c768] : !ub -> !f32
    %x13 = pto.vlds %p[%c832] : !ub -> !f32
    %x14 = pto.vlds %p[%c896] : !ub -> !f32
    %x15 = pto.vlds %p[%c960] : !ub -> !f32
    %x16 = pto.vlds %p[%c1024] : !ub -> !f32
    %x17 = pto.vlds %p[%c1088] : !ub -> !f32
    %x18 = pto.vlds %p[%c1152] : !ub -> !f32
    %x19 = pto.vlds %p[%c1216] : !ub -> !f32
    %x20 = pto.vlds %p[%c1280] : !ub -> !f32
    %x21 = pto.vlds %p[%c1344] : !ub -> !f32
    %x22 = pto.vlds %p[%c1408] : !ub -> !f32
    %x23 = pto.vlds %p[%c1472] : !ub -> !f32
    %x24 = pto.vlds %p[%c1536] : !ub -> !f32
    %x25 = pto.vlds %p[%c1600] : !ub -> !f32
    %x26 = pto.vlds %p[%c1664] : !ub -> !f32
    %x27 = pto.vlds %p[%c1728] : !ub -> !f32
    %x28 = pto.vlds %p[%c1792] : !ub -> !f32
    %x29 = pto.vlds %p[%c1856] : !ub -> !f32
    %x30 = pto.vlds %p[%c1920] : !ub -> !f32
    %x31 = pto.vlds %p[%c1984] : !ub -> !f32
    %x32 = pto.vlds %p[%c2048] : !ub -> !f32
    %x33 = pto.vlds %p[%c2112] : !ub -> !f32
    %x34 = pto.vlds %p[%c2176] : !ub -> !f32
    %x35 = pto.vlds %p[%c2240] : !ub -> !f32
    pto.vsts %x0, %q[%c0], %all : !f32, !ub, !b32
    pto.vsts %x1, %q[%c64], %all : !f32, !ub, !b32
    pto.vsts %x2, %q[%c128], %all : !f32, !ub, !b32
    pto.vsts %x3, %q[%c192], %all : !f32, !ub, !b32
    pto.vsts %x4, %q[%c256], %all : !f32, !ub, !b32
    pto.vsts %x5, %q[%c320], %all : !f32, !ub, !b32
    pto.vsts %x6, %q[%c384], %all : !f32, !ub, !b32
    pto.vsts %x7, %q[%c448], %all : !f32, !ub, !b32
    pto.vsts %x8, %q[%c512], %all : !f32, !ub, !b32
    pto.vsts %x9, %q[%c576], %all : !f32, !ub, !b32
    pto.vsts %x10, %q[%c640], %all : !f32, !ub, !b32
    pto.vsts %x11, %q[%c704], %all : !f32, !ub, !b32
    pto.vsts %x12, %q[%c768], %all : !f32, !ub, !b32
    pto.vsts %x13, %q[%c832], %all : !f32, !ub, !b32
    pto.vsts %x14, %q[%c896], %all : !f32, !ub, !b32
    pto.vsts %x15, %q[%c960], %all : !f32, !ub, !b32
    pto.vsts %x16, %q[%c1024], %all : !f32, !ub, !b32
    pto.vsts %x17, %q[%c1088], %all : !f32, !ub, !b32
    pto.vsts %x18, %q[%c1152], %all : !f32, !ub, !b32
    pto.vsts %x19, %q[%c1216], %all : !f32, !ub, !b32
    pto.vsts %x20, %q[%c1280], %all : !f32, !ub, !b32
    pto.vsts %x21, %q[%c1344], %all : !f32, !ub, !b32
    pto.vsts %x22, %q[%c1408], %all : !f32, !ub, !b32
    pto.vsts %x23, %q[%c1472], %all : !f32, !ub, !b32
    pto.vsts %x24, %q[%c1536], %all : !f32, !ub, !b32
    pto.vsts %x25, %q[%c1600], %all : !f32, !ub, !b32
    pto.vsts %x26, %q[%c1664], %all : !f32, !ub, !b32
    pto.vsts %x27, %q[%c1728], %all : !f32, !ub, !b32
    pto.vsts %x28, %q[%c1792], %all : !f32, !ub, !b32
    pto.vsts %x29, %q[%c1856], %all : !f32, !ub, !b32
    pto.vsts %x30, %q[%c1920], %all : !f32, !ub, !b32
    pto.vsts %x31, %q[%c1984], %all : !f32, !ub, !b32
    pto.vsts %x32, %q[%c2048], %all : !f32, !ub, !b32
    pto.vsts %x33, %q[%c2112], %all : !f32, !ub, !b32
    pto.vsts %x34, %q[%c2176], %all : !f32, !ub, !b32
    pto.vsts %x35, %q[%c2240], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// The long chain cannot start before the barrier.
// CHECK-LABEL: @long_chain_behind_a_barrier(
func.func @long_chain_behind_a_barrier() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vsts %e
    // CHECK: pto.mem_bar
    // CHECK: %y = pto.vlds
    %e = pto.vexp %x, %all : !f32, !b32 -> !f32
    pto.vsts %e, %q[%c0], %all : !f32, !ub, !b32
    pto.mem_bar "VST_VLD"
    %y = pto.vlds %q[%c8] : !ub -> !f32
    %w0 = pto.vmul %y, %y, %all : !f32, !f32, !b32 -> !f32
    %w1 = pto.vadd %w0, %y, %all : !f32, !f32, !b32 -> !f32
    %w2 = pto.vmul %w1, %y, %all : !f32, !f32, !b32 -> !f32
    %w3 = pto.vadd %w2, %y, %all : !f32, !f32, !b32 -> !f32
    %w4 = pto.vmul %w3, %y, %all : !f32, !f32, !b32 -> !f32
    %w5 = pto.vadd %w4, %y, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %w5, %t[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @too_small_a_gain(
func.func @too_small_a_gain() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: %x = pto.vlds
    // CHECK-NEXT: pto.vsts
    // CHECK-NEXT: %y = pto.vlds
    %x = pto.vlds %p[%c0] : !ub -> !f32
    pto.vsts %x, %q[%c0], %all : !f32, !ub, !b32
    %y = pto.vlds %p[%c64] : !ub -> !f32
    %z = pto.vexp %y, %all : !f32, !b32 -> !f32
    pto.vsts %z, %q[%c64], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}
