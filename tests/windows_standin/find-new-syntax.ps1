# Prints each place in the given files that PowerShell 7 takes and Windows PowerShell 5.1 does not.
# tests/powershell51 checks the names of commands and parameters.
using namespace System.Management.Automation.Language

$newTokens = 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'AndAnd', 'OrOr', 'Clean'
$newVariables = 'IsWindows', 'IsLinux', 'IsCoreCLR', 'PSStyle'

foreach ($path in $args) {
    $tokens = $errors = $null
    $script = [Parser]::ParseFile($path, [ref]$tokens, [ref]$errors)
    $nodes = $script.FindAll({
            $node = $args[0]
            ($node -is [VariableExpressionAst] -and $node.VariablePath.UserPath -in $newVariables) -or
            ($node -is [CommandAst] -and $node.GetCommandName() -eq 'Join-Path' -and $node.CommandElements.Count -gt 3)
        }, $true)
    foreach ($fault in @($errors) + @($tokens | Where-Object Kind -In $newTokens) + @($nodes)) {
        "$(Split-Path -Leaf $path):$($fault.Extent.StartLineNumber): $($fault.Extent.Text)"
    }
}
