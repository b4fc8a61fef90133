// SiLU over tiles of 4,096 floats, in one buffer: each tile is loaded, computed and stored in turn.
module attributes {pto.backend = "vpto", pto.kernel_kind = #pto.kernel_kind<vector>, pto.target_arch = "a5"} {
  func.func @silu(%x: !pto.ptr<f32, gm>, %y: !pto.ptr<f32, gm>, %tiles: index) attributes {pto.entry} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %tile = arith.constant 4096 : index
    %first = arith.constant 0 : i16
    %step = arith.constant 1 : i16
    %chunks = arith.constant 64 : i16
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %bytes = arith.constant 16384 : i64
    %false = arith.constant false
    %unit = arith.constant 1.000000e+00 : f32
    %buffer = pto.castptr %zero : i64 -> !pto.ptr<f32, ub>
    pto.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
    scf.for %t = %c0 to %tiles step %c1 {
      %offset = arith.muli %t, %tile : index
      %from = pto.addptr %x, %offset : <f32, gm> -> <f32, gm>
      %to = pto.addptr %y, %offset : <f32, gm> -> <f32, gm>
      pto.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
      pto.copy_gm_to_ubuf %from, %buffer, %zero, %one, %bytes, %zero, %zero, %false, %zero, %bytes, %bytes : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64
      pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
      pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
      pto.vecscope {
        %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
        scf.for %i = %first to %chunks step %step : i16 {
          %chunk = arith.index_cast %i : i16 to index
          %at = arith.muli %chunk, %c64 : index
          %value = pto.vlds %buffer[%at] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
          %negated = pto.vneg %value, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
          %power = pto.vexp %negated, %all : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
          %divisor = pto.vadds %power, %unit, %all : !pto.vreg<64xf32>, f32, !pto.mask<b32> -> !pto.vreg<64xf32>
          %silu = pto.vdiv %value, %divisor, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
          pto.vsts %silu, %buffer[%at], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
        }
      }
      pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
      pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
      pto.copy_ubuf_to_gm %buffer, %to, %zero, %one, %bytes, %zero, %bytes, %bytes : !pto.ptr<f32, ub>, !pto.ptr<f32, gm>, i64, i64, i64, i64, i64, i64
      pto.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
    }
    pto.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
    pto.barrier <PIPE_ALL>
    return
  }
}
