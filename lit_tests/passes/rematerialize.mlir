// RUN: ptoc-opt --rematerialize --verify %s | filecheck %s

!i32 = !pto.vreg<64xi32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<i32, ub>

// CHECK-LABEL: @index_vectors_that_fit(
// CHECK: scf.for
// CHECK-NOT: pto.vadds
func.func @index_vectors_that_fit() attributes {pto.kernel} {
  %c0_i64 = arith.constant 0 : i64
  %c65536_i64 = arith.constant 65536 : i64
  %c1_i32 = arith.constant 1 : i32
  %c2_i32 = arith.constant 2 : i32
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c64 = arith.constant 64 : index
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c65536_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %k0 = pto.vci %c1_i32 {order = "ASC"} : i32 -> !i32
    %k1 = pto.vci %c2_i32 {order = "ASC"} : i32 -> !i32
    scf.for %i = %c0 to %c512 step %c64 {
      %x0 = pto.vlds %p[%i] : !ub -> !i32
      %x1 = pto.vxor %x0, %k0, %all : !i32, !i32, !b32 -> !i32
      %x2 = pto.vsub %x1, %k1, %all : !i32, !i32, !b32 -> !i32
      pto.vsts %x2, %q[%i], %all : !i32, !ub, !b32
    }
  }
  return
}

// Only as many go as must.
// CHECK-LABEL: @index_vectors_that_spill(
// CHECK-COUNT-29: pto.vci
// CHECK: scf.for
// CHECK: arith.shrui
// CHECK: arith.addi
// CHECK: pto.vadds
func.func @index_vectors_that_spill() attributes {pto.kernel} {
  %c0_i64 = arith.constant 0 : i64
  %c65536_i64 = arith.constant 65536 : i64
  %c1_i32 = arith.constant 1 : i32
  %c2_i32 = arith.constant 2 : i32
  %c3_i32 = arith.constant 3 : i32
  %c4_i32 = arith.constant 4 : i32
  %c5_i32 = arith.constant 5 : i32
  %c6_i32 = arith.constant 6 : i32
  %c7_i32 = arith.constant 7 : i32
  %c8_i32 = arith.constant 8 : i32
  %c9_i32 = arith.constant 9 : i32
  %c10_i32 = arith.constant 10 : i32
  %c11_i32 = arith.constant 11 : i32
  %c12_i32 = arith.constant 12 : i32
  %c13_i32 = arith.constant 13 : i32
  %c14_i32 = arith.constant 14 : i32
  %c15_i32 = arith.constant 15 : i32
  %c16_i32 = arith.constant 16 : i32
  %c17_i32 = arith.constant 17 : i32
  %c18_i32 = arith.constant 18 : i32
  %c19_i32 = arith.constant 19 : i32
  %c20_i32 = arith.constant 20 : i32
  %c21_i32 = arith.constant 21 : i32
  %c22_i32 = arith.constant 22 : i32
  %c23_i32 = arith.constant 23 : i32
  %c24_i32 = arith.constant 24 : i32
  %c25_i32 = arith.constant 25 : i32
  %c26_i32 = arith.constant 26 : i32
  %c27_i32 = arith.constant 27 : i32
  %c28_i32 = arith.constant 28 : i32
  %c29_i32 = arith.constant 29 : i32
  %c30_i32 = arith.constant 30 : i32
  %c31_i32 = arith.constant 31 : i32
  %c32_i32 = arith.constant 32 : i32
  %c33_i32 = arith.constant 33 : i32
  %c34_i32 = arith.constant 34 : i32
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c64 = arith.constant 64 : index
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c65536_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %k0 = pto.vci %c1_i32 {order = "ASC"} : i32 -> !i32
    %k1 = pto.vci %c2_i32 {order = "ASC"} : i32 -> !i32
    %k2 = pto.vci %c3_i32 {order = "ASC"} : i32 -> !i32
    %k3 = pto.vci %c4_i32 {order = "ASC"} : i32 -> !i32
    %k4 = pto.vci %c5_i32 {order = "ASC"} : i32 -> !i32
    %k5 = pto.vci %c6_i32 {order = "ASC"} : i32 -> !i32
    %k6 = pto.vci %c7_i32 {order = "ASC"} : i32 -> !i32
    %k7 = pto.vci %c8_i32 {order = "ASC"} : i32 -> !i32
    %k8 = pto.vci %c9_i32 {order = "ASC"} : i32 -> !i32
    %k9 = pto.vci %c10_i32 {order = "ASC"} : i32 -> !i32
    %k10 = pto.vci %c11_i32 {order = "ASC"} : i32 -> !i32
    %k11 = pto.vci %c12_i32 {order = "ASC"} : i32 -> !i32
    %k12 = pto.vci %c13_i32 {order = "ASC"} : i32 -> !i32
    %k13 = pto.vci %c14_i32 {order = "ASC"} : i32 -> !i32
    %k14 = pto.vci %c15_i32 {order = "ASC"} : i32 -> !i32
    %k15 = pto.vci %c16_i32 {order = "ASC"} : i32 -> !i32
    %k16 = pto.vci %c17_i32 {order = "ASC"} : i32 -> !i32
    %k17 = pto.vci %c18_i32 {order = "ASC"} : i32 -> !i32
    %k18 = pto.vci %c19_i32 {order = "ASC"} : i32 -> !i32
    %k19 = pto.vci %c20_i32 {order = "ASC"} : i32 -> !i32
    %k20 = pto.vci %c21_i32 {order = "ASC"} : i32 -> !i32
    %k21 = pto.vci %c22_i32 {order = "ASC"} : i32 -> !i32
    %k22 = pto.vci %c23_i32 {order = "ASC"} : i32 -> !i32
    %k23 = pto.vci %c24_i32 {order = "ASC"} : i32 -> !i32
    %k24 = pto.vci %c25_i32 {order = "ASC"} : i32 -> !i32
    %k25 = pto.vci %c26_i32 {order = "ASC"} : i32 -> !i32
    %k26 = pto.vci %c27_i32 {order = "ASC"} : i32 -> !i32
    %k27 = pto.vci %c28_i32 {order = "ASC"} : i32 -> !i32
    %k28 = pto.vci %c29_i32 {order = "ASC"} : i32 -> !i32
    %k29 = pto.vci %c30_i32 {order = "ASC"} : i32 -> !i32
    %k30 = pto.vci %c31_i32 {order = "ASC"} : i32 -> !i32
    %k31 = pto.vci %c32_i32 {order = "ASC"} : i32 -> !i32
    %k32 = pto.vci %c33_i32 {order = "ASC"} : i32 -> !i32
    %k33 = pto.vci %c34_i32 {order = "ASC"} : i32 -> !i32
    scf.for %i = %c0 to %c512 step %c64 {
      %x0 = pto.vlds %p[%i] : !ub -> !i32
      %x1 = pto.vxor %x0, %k0, %all : !i32, !i32, !b32 -> !i32
      %x2 = pto.vsub %x1, %k1, %all : !i32, !i32, !b32 -> !i32
      %x3 = pto.vxor %x2, %k2, %all : !i32, !i32, !b32 -> !i32
      %x4 = pto.vsub %x3, %k3, %all : !i32, !i32, !b32 -> !i32
      %x5 = pto.vxor %x4, %k4, %all : !i32, !i32, !b32 -> !i32
      %x6 = pto.vsub %x5, %k5, %all : !i32, !i32, !b32 -> !i32
      %x7 = pto.vxor %x6, %k6, %all : !i32, !i32, !b32 -> !i32
      %x8 = pto.vsub %x7, %k7, %all : !i32, !i32, !b32 -> !i32
      %x9 = pto.vxor %x8, %k8, %all : !i32, !i32, !b32 -> !i32
      %x10 = pto.vsub %x9, %k9, %all : !i32, !i32, !b32 -> !i32
      %x11 = pto.vxor %x10, %k10, %all : !i32, !i32, !b32 -> !i32
      %x12 = pto.vsub %x11, %k11, %all : !i32, !i32, !b32 -> !i32
      %x13 = pto.vxor %x12, %k12, %all : !i32, !i32, !b32 -> !i32
      %x14 = pto.vsub %x13, %k13, %all : !i32, !i32, !b32 -> !i32
      %x15 = pto.vxor %x14, %k14, %all : !i32, !i32, !b32 -> !i32
      %x16 = pto.vsub %x15, %k15, %all : !i32, !i32, !b32 -> !i32
      %x17 = pto.vxor %x16, %k16, %all : !i32, !i32, !b32 -> !i32
      %x18 = pto.vsub %x17, %k17, %all : !i32, !i32, !b32 -> !i32
      %x19 = pto.vxor %x18, %k18, %all : !i32, !i32, !b32 -> !i32
      %x20 = pto.vsub %x19, %k19, %all : !i32, !i32, !b32 -> !i32
      %x21 = pto.vxor %x20, %k20, %all : !i32, !i32, !b32 -> !i32
      %x22 = pto.vsub %x21, %k21, %all : !i32, !i32, !b32 -> !i32
      %x23 = pto.vxor %x22, %k22, %all : !i32, !i32, !b32 -> !i32
      %x24 = pto.vsub %x23, %k23, %all : !i32, !i32, !b32 -> !i32
      %x25 = pto.vxor %x24, %k24, %all : !i32, !i32, !b32 -> !i32
      %x26 = pto.vsub %x25, %k25, %all : !i32, !i32, !b32 -> !i32
      %x27 = pto.vxor %x26, %k26, %all : !i32, !i32, !b32 -> !i32
      %x28 = pto.vsub %x27, %k27, %all : !i32, !i32, !b32 -> !i32
      %x29 = pto.vxor %x28, %k28, %all : !i32, !i32, !b32 -> !i32
      %x30 = pto.vsub %x29, %k29, %all : !i32, !i32, !b32 -> !i32
      %x31 = pto.vxor %x30, %k30, %all : !i32, !i32, !b32 -> !i32
      %x32 = pto.vsub %x31, %k31, %all : !i32, !i32, !b32 -> !i32
      %x33 = pto.vxor %x32, %k32, %all : !i32, !i32, !b32 -> !i32
      %x34 = pto.vsub %x33, %k33, %all : !i32, !i32, !b32 -> !i32
      pto.vsts %x34, %q[%i], %all : !i32, !ub, !b32
    }
  }
  return
}
