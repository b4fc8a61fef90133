// out = gate / (1 + exp(-gate)) * up, for 16 tiles of 4,096 floats, as a tile DSL lowers it:
// a loop through UB for each tile op, and one buffer for each tile.

!gm = !pto.ptr<f32, gm>
!ub = !pto.ptr<f32, ub>
!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>

module attributes {pto.backend = "vpto", pto.kernel_kind = #pto.kernel_kind<vector>, pto.target_arch = "a5"} {
  func.func @swiglu(%gate: !gm, %up: !gm, %out: !gm) attributes {pto.entry} {
    %false = arith.constant false
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %bytes = arith.constant 16384 : i64
    %twice = arith.constant 32768 : i64
    %thrice = arith.constant 49152 : i64
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %c4096 = arith.constant 4096 : index
    %total = arith.constant 65536 : index
    %unit = arith.constant 1.0 : f32
    %g = pto.castptr %zero : i64 -> !ub
    %u = pto.castptr %bytes : i64 -> !ub
    %s = pto.castptr %twice : i64 -> !ub
    %t = pto.castptr %thrice : i64 -> !ub
    scf.for %at = %c0 to %total step %c4096 {
      %gate_tile = pto.addptr %gate, %at : <f32, gm> -> <f32, gm>
      pto.copy_gm_to_ubuf %gate_tile, %g, %zero, %one, %bytes, %zero, %zero, %false, %zero, %bytes, %bytes
        : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
      %up_tile = pto.addptr %up, %at : <f32, gm> -> <f32, gm>
      pto.copy_gm_to_ubuf %up_tile, %u, %zero, %one, %bytes, %zero, %zero, %false, %zero, %bytes, %bytes
        : !gm, !ub, i64, i64, i64, i64, i64, i1, i64, i64, i64
      pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
      pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
      // s = -g
      pto.vecscope {
        %all = pto.pset_b32 "PAT_ALL" : !b32
        scf.for %i = %c0 to %c4096 step %c64 {
          %x = pto.vlds %g[%i] : !ub -> !f32
          %r = pto.vneg %x, %all : !f32, !b32 -> !f32
          pto.vsts %r, %s[%i], %all : !f32, !ub, !b32
        }
      }
      // t = exp(s)
      pto.vecscope {
        %all = pto.pset_b32 "PAT_ALL" : !b32
        scf.for %i = %c0 to %c4096 step %c64 {
          %x = pto.vlds %s[%i] : !ub -> !f32
          %r = pto.vexp %x, %all : !f32, !b32 -> !f32
          pto.vsts %r, %t[%i], %all : !f32, !ub, !b32
        }
      }
      // s = t + 1
      pto.vecscope {
        %all = pto.pset_b32 "PAT_ALL" : !b32
        scf.for %i = %c0 to %c4096 step %c64 {
          %x = pto.vlds %t[%i] : !ub -> !f32
          %r = pto.vadds %x, %unit, %all : !f32, f32, !b32 -> !f32
          pto.vsts %r, %s[%i], %all : !f32, !ub, !b32
        }
      }
      // t = g / s
      pto.vecscope {
        %all = pto.pset_b32 "PAT_ALL" : !b32
        scf.for %i = %c0 to %c4096 step %c64 {
          %x = pto.vlds %g[%i] : !ub -> !f32
          %y = pto.vlds %s[%i] : !ub -> !f32
          %r = pto.vdiv %x, %y, %all : !f32, !f32, !b32 -> !f32
          pto.vsts %r, %t[%i], %all : !f32, !ub, !b32
        }
      }
      // s = t * u
      pto.vecscope {
        %all = pto.pset_b32 "PAT_ALL" : !b32
        scf.for %i = %c0 to %c4096 step %c64 {
          %x = pto.vlds %t[%i] : !ub -> !f32
          %y = pto.vlds %u[%i] : !ub -> !f32
          %r = pto.vmul %x, %y, %all : !f32, !f32, !b32 -> !f32
          pto.vsts %r, %s[%i], %all : !f32, !ub, !b32
        }
      }
      pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
      pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
      %out_tile = pto.addptr %out, %at : <f32, gm> -> <f32, gm>
      pto.copy_ubuf_to_gm %s, %out_tile, %zero, %one, %bytes, %zero, %bytes, %bytes
        : !ub, !gm, i64, i64, i64, i64, i64, i64
      pto.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
      pto.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
    }
    return
  }
}
