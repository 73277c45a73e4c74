case ":$PATH:" in
*:/usr/local/cuda/bin:*) ;;
*) export PATH="/usr/local/cuda/bin:$PATH" ;;
esac
export CUDA_HOME="${CUDA_HOME:-/usr/local/cuda}"
